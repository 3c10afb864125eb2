-- The command line: finds the command, applies the global flags, and turns errors into a status.

local catalog = require "qdp.cli.catalog"
local help = require "qdp.cli.help"
local native = require "qdp.native"
local options = require "qdp.options"
local parse = require "qdp.cli.parse"
local script = require "qdp.script"
local settings = require "qdp.settings"
local terminal = require "qdp.display.terminal"

local cli = {}

local FAILED, WRONG_CALL, INTERRUPTED = 1, 2, 130

---@param name string
---@return qdp.Command
function cli.command(name)
  local command = catalog.find(name)
  if command then return command end
  if name:find("%.lua$") or script.is_job(name) then
    parse.usage_error("unknown command %s; to run the file, use `qdp run %s`", options.describe(name), name)
  end
  return parse.usage_error(options.unknown("command", name, catalog.names()))
end

---@param args table<string, any>
local function apply_global_flags(args)
  settings.quiet = args.quiet or false
  native.set_quiet(settings.quiet)
  if args.device then
    local problem = native.set_default_device(args.device)
    if problem then parse.usage_error(problem) end
    native.setenv("QDP_DEVICE", args.device) -- for the programs that a script starts
  end
  if args.trace then native.trace_start(args.trace) end
end

---@param words string[]
---@param call { name?: string } gets the command's name, as soon as that is known
---@return integer? status
local function dispatch(words, call)
  local name, rest, args = parse.command_name(words)
  local command = (name or not (args.help or args.version)) and cli.command(name or "repl")
  if command then
    call.name = name
    parse.command(command, rest, args)
  end
  if args.version then return print("qdp " .. native.version) end
  if not command then return print(help.overview()) end
  if args.help then return print(help.of_command(name or "repl", command)) end
  apply_global_flags(args)
  return command.run(args)
end

---Reports an error, and gives the exit status that it calls for.
---@param problem any
---@param name? string the command
---@return integer
local function report(problem, name)
  io.stdout:flush()
  if native.interrupted() then
    io.stderr:write("qdp: interrupted\n")
    return INTERRUPTED
  end
  terminal.notice(script.error_text(problem))
  if getmetatable(problem) ~= parse.WRONG_CALL then return FAILED end
  io.stderr:write(("Try `qdp %s--help`.\n"):format(name and name .. " " or ""))
  return WRONG_CALL
end

---Completes the trace, after a failure too.
---@param status integer
---@return integer
local function finish(status)
  local ok, problem = pcall(native.trace_stop)
  if ok then return status end
  return math.max(status, report(problem))
end

---Keeps a script's `os.exit` from hiding a bad row or cutting the trace short.
local function guard_exit()
  local exit = os.exit
  rawset(os, "exit", function(code, close)
    local status = script.exit_status(code)
    if status == 0 then
      local ok, problem = pcall(native.synchronize_all)
      if not ok then status = report(problem) end
    end
    exit(finish(status), close)
  end)
end

---@param program string how the program was called
---@param words string[]
---@return integer status
function cli.main(program, words)
  settings.program = program:find("/") and native.real_path(program) or program
  guard_exit()
  local call = {}
  local ok, result = pcall(dispatch, words, call)
  local ran_through = ok and not native.interrupted() -- a script may have caught the interrupt
  return finish(ran_through and (result or 0) or report(result, call.name))
end

return cli
