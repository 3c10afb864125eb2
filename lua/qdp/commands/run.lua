-- qdp run: runs a Lua script or a YAML job.

local job_flags = require "qdp.cli.job_flags"
local option_flags = require "qdp.cli.option_flags"
local parse = require "qdp.cli.parse"
local script = require "qdp.script"
local settings = require "qdp.settings"
local terminal = require "qdp.display.terminal"

---@type qdp.Command
return {
  summary = "run a Lua script or a YAML job",
  description = [[
    Runs a Lua script with the qdp library, or a YAML job, and waits for its work. A bad row that the
    script never looked at fails the run too.

    A script, and a job that names one, runs with all of your rights. qdp takes its own flags wherever
    they stand; put `--` before those that the script should get instead.]],
  examples = { "qdp run pipeline.lua train.csv", "qdp run job.yaml --device cuda:1" },
  arguments = {
    { "file", help = "a Lua script, or a job whose name ends in .yaml or .yml" },
    { "args", rest = true, help = "for the script, as `...` and `arg`" },
  },
  flags = {
    { "interactive", short = "i", help = "start the REPL afterwards, with the script's globals" },
    { "dry-run", help = "print a YAML job's rows, output size and memory needed, and write nothing" },
    { "resume", help = "have the job, or each qdp.run of the script, go on from its last checkpoint" },
    option_flags.one("run", "shard"),
  },
  run = function(args)
    local is_job = script.is_job(args.file)
    if is_job and args.args[1] then parse.usage_error("a YAML job takes no arguments, and got %s", args.args[1]) end
    if args.dry_run and not is_job then parse.usage_error("--dry-run is for YAML jobs; a script calls qdp.dry_run") end
    settings.dry_run, settings.resume, settings.shard = args.dry_run, args.resume, job_flags.shard(args)

    local function run()
      local report = script.run(args.file, args.args)
      if is_job and (args.dry_run or not settings.quiet) then print(terminal.message(report)) end
    end
    if args.interactive then return require("qdp.repl").run(run) end
    run()
  end,
}
