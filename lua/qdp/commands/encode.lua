-- qdp encode: encodes a data file into a file of states.

local job_flags = require "qdp.cli.job_flags"
local settings = require "qdp.settings"
local terminal = require "qdp.display.terminal"

---@type qdp.Command
return {
  summary = "encode a data file into a file of states",
  description = [[
    Encodes every row of INPUT, a batch at a time, and prints a report. The output appears under its
    name only when it is whole. After a stop of any kind, the same command with --resume goes on from
    the last checkpoint.

    Under mpirun or srun each rank takes its share of the rows and writes NAME-00003-of-00008.dlpack.]],
  examples = {
    "qdp encode digits.csv --label label -e amplitude -o digits.dlpack",
    "qdp encode iris.csv --label species --scale minmax -e qiskit.zz --set reps=3 -o iris.npy",
  },
  arguments = { { "input", help = "a file, a directory, a quoted glob, a URI, or - for standard input" } },
  flags = job_flags.with("run", {
    job_flags.LABEL_FILE,
    { "dry-run", help = "print the rows, the output's size and the memory needed, and write nothing" },
  }),
  run = function(args)
    local qdp = require "qdp"
    local job = job_flags.options("run", args)
    job.encoder, job.source = job_flags.encoder(args), job_flags.source(args.input, args)
    local report = args.dry_run and qdp.dry_run(job) or qdp.run(job)
    if args.dry_run or not settings.quiet then print(terminal.message(report)) end
  end,
}
