-- The REPL: reads statements from a terminal or a pipe, runs them, and shows their values.

local complete = require "qdp.repl.complete"
local help = require "qdp.reference.help"
local native = require "qdp.native"
local script = require "qdp.script"
local settings = require "qdp.settings"
local show = require "qdp.repl.show"
local terminal = require "qdp.display.terminal"

local repl = {}

---Where statements come from.
---@class qdp.ReplInput
---@field read fun(prompt: string): string|false|nil a line, false after Ctrl-C, or nil at the end
---@field remember fun(statement: string)
---@field terminal boolean

---@return string?
local function history_path()
  local home = os.getenv("HOME")
  local path = os.getenv("QDP_HISTORY") or home and home .. "/.qdp_history"
  return path ~= "" and path or nil
end

---@return qdp.ReplInput
local function open_input()
  local history = history_path()
  local editor = native.line_editor(history)
  if not editor then
    return { read = function() return io.stdin:read() end, remember = function() end, terminal = false }
  end
  return {
    read = function(prompt) return editor:read(prompt, complete.at_cursor) end,
    remember = function(statement) editor:remember(statement, history) end,
    terminal = true,
  }
end

---@param text string
local function tell(text)
  io.stdout:flush()
  io.stderr:write(terminal.message(text), "\n")
end

---Compiles the text as an expression if it is one, and otherwise as a statement. A closing `;` hides the values.
---@param text string
---@return function? chunk
---@return string? problem
---@return boolean? unfinished whether more lines could complete it
local function compile(text)
  local expression, as_expression = loadstring("return " .. text .. "\n", "=input")
  if expression then return text:find(";%s*$") and function() expression() end or expression end
  local statement, as_statement = loadstring(text .. "\n", "=input")
  if statement then return statement end
  -- Lua's parser marks an unfinished chunk only by the end of its message. Its own interpreter tests the same.
  local unfinished = ("%s\n%s\n"):format(as_expression, as_statement):find("near '<eof>'\n") ~= nil
  -- Both attempts failed. Report the error of the one that the user more likely meant.
  local is_statement = assert(as_expression):find("'<eof>' expected") or text:match("^%s*(%a*)") == "function"
    or complete.STARTS_STATEMENT[text:match("^%s*([%w_]*)")]
  return nil, is_statement and as_statement or as_expression, unfinished
end

---Reads lines until they make a whole statement. Gives nil at the end of the input.
---@param input qdp.ReplInput
---@return string? text
---@return function? chunk
---@return string? problem
local function read_statement(input)
  local text, chunk, problem, unfinished
  repeat
    local line = input.read(text and "...> " or "qdp> ")
    if line == nil then return text, nil, problem end
    if line then
      text = text and text .. "\n" .. line or line:gsub("^\239\187\191", "")
      chunk, problem, unfinished = compile(text)
    else
      text, unfinished = nil, true
    end
  until not unfinished
  return text, chunk, problem
end

---@param text string
local function hint_at_local(text)
  local names = text:match("^%s*local%s+function%s+([%w_]+)") or text:match("^%s*local%s+([%w_, ]*[%w_])%s*[=;]")
    or text:match("^%s*local%s+([%w_, ]*[%w_])%s*$")
  if names and names ~= "qdp" then
    tell(("hint: a local ends with its input; leave out `local` to keep %s"):format(names))
  end
end

---@param ... any
local function show_results(...)
  if ... == help.print then
    help.print()
  elseif select("#", ...) > 0 then
    rawset(_G, "_", (...))
    print(show.values(...))
  end
end

---Runs a function, and reports its error or a Ctrl-C.
---@param work function
---@return boolean succeeded
local function attempt(work)
  local problem, interrupted = native.run_typed(function()
    local ok, raised = xpcall(work, script.with_callers)
    if not ok then error(script.error_text(raised), 0) end
  end)
  if native.interrupted() then error("interrupted", 0) end -- there is no prompt to go back to
  if interrupted or problem then tell(interrupted and "\ninterrupted" or "error: " .. problem) end
  io.stdout:flush()
  return not (interrupted or problem)
end

---@param text string
---@return boolean
local function asks_to_leave(text)
  local word = text:match("^%s*(%a+)%s*$") or text:match("^%s*(%a+)%(%)%s*$")
  return (word == "exit" or word == "quit") and rawget(_G, word) == nil
end

---@param input qdp.ReplInput
---@return boolean all_succeeded
local function converse(input)
  local all_succeeded = true
  while true do
    local text, chunk, problem = read_statement(input)
    if not text or asks_to_leave(text) then return all_succeeded end
    if text:find("%S") then input.remember(text) end
    local succeeded = attempt(function() show_results((chunk or error(problem, 0))()) end)
    if succeeded then hint_at_local(text) end
    all_succeeded = all_succeeded and succeeded
  end
end

---Runs the REPL to the end of its input.
---@param first? function runs before the first prompt, such as the script of `qdp run -i`
---@return integer status 1 if something failed and the input is no terminal, else 0
function repl.run(first)
  -- Ctrl-C stops Lua through a debug hook, which JIT-compiled code never runs.
  jit.off()
  jit.flush()
  rawset(_G, "qdp", require "qdp")
  rawset(_G, "help", help.print)
  local input = open_input()
  native.set_prompt(input.terminal)
  local succeeded = not first or attempt(first)
  if input.terminal and not settings.quiet then
    attempt(function()
      tell(("qdp %s on %s. Try help(), or Tab. Ctrl-D leaves."):format(native.version, native.device()))
    end)
  end
  succeeded = converse(input) and succeeded
  native.set_prompt(false)
  succeeded = attempt(native.synchronize_all) and succeeded
  return (succeeded or input.terminal) and 0 or 1
end

return repl
