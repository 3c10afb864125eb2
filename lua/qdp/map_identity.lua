-- What `resume` compares of a map: its text, and a digest of each variable that it reads.

local ffi = require "ffi"
local jit_util = require "jit.util"
local json = require "qdp.json"
local native = require "qdp.native"
local options = require "qdp.options"

local map_identity = {}

-- docs/pipelines.md states these.
local MOST_VALUES, MOST_DEPTH, MOST_BUFFER_BYTES = 100000, 32, 2 ^ 28

---The whole text of the file that each of a YAML job's maps came from.
---@type table<function, string>
local file_texts = setmetatable({}, { __mode = "k" })

---@param path string
---@return string?
local function read_file(path)
  local file = io.open(path, "rb")
  if not file then return nil end
  local text = file:read("*a")
  file:close()
  return text
end

---A function's own text, or nil where that is gone, as at a prompt.
---@param f function
---@return string?
local function text_of(f)
  local info = debug.getinfo(f, "S")
  local text = not info.source:find("^[@=]") and info.source or info.source:find("^@") and read_file(info.source:sub(2))
  local lines, number = {}, 0
  for line in (text and text .. "\n" or ""):gmatch("(.-)\r?\n") do
    number = number + 1
    if number > info.lastlinedefined then break end
    if number >= info.linedefined then lines[#lines + 1] = line end
  end
  return table.concat(lines, "\n"):match("%f[%w_]function%f[^%w_].*%f[%w_]end%f[^%w_]")
end

---@param f function
---@return string
local function source_text(f)
  if debug.getinfo(f, "S").what == "C" then return "a C function" end
  return ((file_texts[f] or text_of(f) or string.dump(f, true)):gsub("%z", "\\0"))
end

-- ---- Which variables a function reads ----

local OPERATOR_WORDS = { ["return"] = true, ["and"] = true, ["or"] = true, ["not"] = true, ["if"] = true,
  ["elseif"] = true, ["while"] = true, ["until"] = true, ["in"] = true, ["local"] = true }

---Whether a name at position `at` begins a statement, and so is no part of an expression or a table.
---@param code string
---@param at integer
---@return boolean
local function starts_statement(code, at)
  local stop = at - 1
  while stop > 1 and code:find("^%s", stop) do stop = stop - 1 end
  local before = code:sub(math.max(1, stop - 8), stop)
  return before:find("[%w_)%]}\"']$") ~= nil and not OPERATOR_WORDS[before:match("[%w_]*$")]
end

---Removes comments, except from lines in which a string could hold the dashes.
---@param code string
---@return string
local function without_comments(code)
  return (code:gsub("[^\n]+", function(line) return line:match("^([^\"']-)%-%-%f[^-][^[%]]") end))
end

---Removes the variables of `os.time() - began` and `last = os.time()`, which no two runs could agree on anyway.
---@param code string
---@return string
local function without_timers(code)
  local times = {}
  for _, clock in ipairs { "os%.time%(%)", "os%.clock%(%)", "qdp%.now%(%)" } do
    times[#times + 1] = clock
    for name in code:gmatch("local%s+([%a_][%w_]*)%s*=%s*" .. clock) do
      times[#times + 1] = "%f[%w_.]" .. name .. "%f[^%w_]"
    end
  end
  for _, time in ipairs(times) do
    code = code:gsub(time .. "%s*%-%s*[%a_][%w_.]*", "0"):gsub("%f[%w_.][%a_][%w_.]*%s*=%s*" .. time, "0")
  end
  return code
end

---The variables from outside that the code counts up, from one batch to the next.
---@param code string
---@return table<string, boolean>
local function counters_of(code)
  local counters = {}
  for at, path, step in code:gmatch("()%f[%w_.:]([%a_][%w_.]*)%s*=%s*%2%s*%+%s*([#%w_.]+)") do
    local is_count = step == "1" or step:find("^#") or step:find("%.rows$")
    local is_own = code:find("local%s+" .. path .. "%f[^%w_]")
    if is_count and not is_own and starts_statement(code, at --[[@as integer]]) then counters[path] = true end
  end
  return counters
end

---Removes the statements that only count, report or stop, so that a flag or a counter that appears nowhere else is not
---compared. A statement that these patterns miss stays, which at worst has a job refused.
---@param code string
---@return string
local function without_bookkeeping(code)
  local patterns = { "print%s*%b()", "io%.write%s*%b()", "io%.std%a+:%a+%s*%b()", "os%.exit%s*%b()",
    "([%a_][%w_.]*)%s*=%s*%2%s*[-+]", "([%a_][%w_.]*)%[#%2%s*%+%s*1%]%s*=", "table%.insert%s*%([%w_.]+," }
  if not code:find("pcall") then
    table.insert(patterns, "error%s*%b()")
    table.insert(patterns, "assert%s*%b()%f[%s;]")
  end
  for _, pattern in ipairs(patterns) do
    local text = code
    code = text:gsub("()%f[%w_.:]" .. pattern, function(at) return starts_statement(text, at) and " " or nil end)
  end
  -- An `if` whose body is now empty goes too. Marking the keywords lets a pattern say "no keyword in between".
  code = code:gsub("%f[%w_]if%f[^%w_]", "\1"):gsub("%f[%w_]then%f[^%w_]", "\2")
  local removed
  repeat
    code, removed = code:gsub("\1[^\1\2]*\2[%s;]+end%f[^%w_]", " ")
  until removed == 0
  return code
end

---The function's upvalues and the globals that it names. Each value is in a list of one, since it may be nil.
---@param f function
---@return table<string, any[]>
local function scope_of(f)
  local scope, globals = {}, getfenv(f)
  local function add_globals(prototype)
    for index = -1, -jit_util.funcinfo(prototype).gcconsts, -1 do
      local constant = jit_util.funck(prototype, index)
      if type(constant) == "proto" then add_globals(constant) end
      if type(constant) == "string" and constant:find("^[%a_][%w_]*$") and rawget(globals, constant) ~= nil then
        scope[constant] = { rawget(globals, constant) }
      end
    end
  end
  add_globals(f)
  for i = 1, debug.getinfo(f, "u").nups do
    local name, value = debug.getupvalue(f, i)
    scope[name] = { value }
  end
  return scope
end

---Follows `.field` and `[1]` in the code from position `at` on, as far as plain tables go.
---@param code string
---@param at integer
---@param name string
---@param value any
---@return string path such as "config.word"
---@return any value
local function follow(code, at, name, value)
  while type(value) == "table" and not getmetatable(value) do
    local key, after = code:match("^%.([%a_][%w_]*)()", at)
    if not key then key, after = code:match("^%[(%d+)%]()", at) end
    if not key then break end
    name, value, at = name .. "." .. key, value[key:find("^%d") and tonumber(key) or key], after
  end
  return name, value
end

---The variables that a function's results may depend on, by their paths.
---@param f function
---@return table<string, any[]>
local function variables_of(f)
  local scope, code = scope_of(f), text_of(f)
  if not code then return scope end
  code = without_comments(code)
  local used, unread = {}, counters_of(code)
  code = without_bookkeeping(without_timers(code)):gsub("%.%.", " ")
  for start, name, after in code:gmatch("()%f[%w_.:]([%a_][%w_]*)()") do
    if scope[name] then
      local path, value = follow(code, after, name, scope[name][1])
      used[path] = { value }
      -- A Buffer that the function overwrites holds nothing of interest before that.
      local written = code:sub(math.max(1, start - 40), start - 1):find("[{,]%s*out%s*=%s*$")
        or code:find("^[%w_.]*:copy_from", after)
      unread[path] = unread[path] or written and options.type(value) == "Buffer" or nil
    end
  end
  for path in pairs(unread) do used[path] = nil end
  return used
end

-- ---- Digests ----

---@class qdp.MapWalk
---@field ignored string[]
---@field digests table<string, any> by path
---@field seen table<any, string> the digests of the functions and tables met so far
---@field left integer how many more values of the present variable may be looked at
---@field bytes_left number the same for the bytes of its buffers

---The name of a function or a module of Lua or qdp, or nil if the value is the user's own.
---@param value function|table
---@return string?
local function library_name(value)
  local info = type(value) == "function" and debug.getinfo(value, "S")
  if info and info.what ~= "C" and not info.source:find("^@%[qdp%]/") then return nil end
  for _, name in ipairs { "qdp", "_G", "math", "string", "table", "io", "os", "bit", "ffi", "package" } do
    local module = package.loaded[name]
    if rawequal(module, value) then return name end
    for _, key in ipairs(info and name ~= "_G" and module and options.names(module) or {}) do
      if rawequal(module[key], value) then return name .. "." .. key end
    end
  end
  return info and "a library's function" or nil
end

---@param buffer qdp.Buffer
---@param walk qdp.MapWalk
---@return string
local function describe_buffer(buffer, walk)
  if native.buffer_heading(buffer):find("freed") then return "freed" end
  local most = math.max(walk.bytes_left, 1)
  local rows = buffer.nbytes > most and math.ceil(#buffer * most / buffer.nbytes)
  walk.bytes_left = walk.bytes_left - buffer.nbytes
  return table.concat(buffer.shape, " ") .. native.digest(rows and buffer:rows(1, rows) or buffer)
end

local describe, add_variables

---@param map table
---@param walk qdp.MapWalk
---@param depth integer
---@return string
local function describe_table(map, walk, depth)
  local keys, parts, length = {}, {}, 0
  while walk.left > 0 and rawget(map, length + 1) ~= nil do
    length = length + 1
    parts[length] = describe(rawget(map, length), walk, depth + 1)
  end
  for key in next, map do
    local listed = type(key) == "number" and key >= 1 and key <= length and key % 1 == 0
    if not listed and (type(key) == "string" or type(key) == "number" or type(key) == "boolean") then
      keys[#keys + 1] = key
    end
    if #keys > math.max(walk.left, 0) then -- which of them come first differs between processes
      keys = {}
      break
    end
  end
  table.sort(keys, function(a, b)
    if type(a) ~= type(b) then return type(a) < type(b) end
    if type(a) == "boolean" then return b and not a end
    return a < b
  end)
  for _, key in ipairs(keys) do
    if walk.left <= 0 then break end
    parts[#parts + 1] = describe(key, walk, depth) .. "=" .. describe(rawget(map, key), walk, depth + 1)
  end
  return "{" .. table.concat(parts, ",") .. "}" .. describe(getmetatable(map), walk, depth + 1)
end

---A text that is the same in every process in which the value is the same. Of a handle, such as a file or a stream,
---it gives only the type.
---@param value any
---@param walk qdp.MapWalk
---@param depth integer
---@return string
function describe(value, walk, depth)
  walk.left = walk.left - 1
  local kind = options.type(value)
  if type(value) == "number" then return ("%.17g"):format(value) end
  if type(value) == "string" then return ("%q"):format(value) end
  if type(value) == "boolean" or ffi.istype("int64_t", value) or ffi.istype("uint64_t", value) then
    return tostring(value)
  end
  if kind == "Buffer" then return describe_buffer(value, walk) end
  if kind == "Scaler" then return native.scaler_json(value) end
  if kind == "Encoder" then return describe(value.spec, walk, depth + 1) end
  if type(value) ~= "table" and type(value) ~= "function" or depth > MOST_DEPTH then return type(value) end
  local known = library_name(value) or walk.seen[value]
  if known then return known end
  walk.seen[value] = "itself" -- for as long as it is being described
  if type(value) == "function" then add_variables(value, walk, depth + 1) end
  walk.seen[value] = native.digest(type(value) == "table" and describe_table(value, walk, depth) or source_text(value))
  return walk.seen[value]
end

---Variables of the same name in several functions share one digest.
---@param f function
---@param walk qdp.MapWalk
---@param depth integer
function add_variables(f, walk, depth)
  local variables = variables_of(f)
  for _, path in ipairs(options.names(variables)) do
    local ignored = false
    for _, name in ipairs(walk.ignored) do ignored = ignored or (path .. "."):sub(1, #name + 1) == name .. "." end
    local value = variables[path][1]
    -- Each variable has limits of its own, so that a large one does not hide those after it.
    local left, bytes_left = walk.left, walk.bytes_left
    walk.left, walk.bytes_left = MOST_VALUES, MOST_BUFFER_BYTES
    local text = describe(value, walk, depth)
    walk.left, walk.bytes_left = left, bytes_left
    -- The function's text says all there is to say of `math.sin` or `ipairs`.
    if text ~= path and not (text == "a library's function" and rawequal(rawget(_G, path), value)) then
      walk.digests[path] = ignored and json.null or native.digest((walk.digests[path] or "") .. text)
    end
  end
end

---Has the whole file stand for a map that it returned.
---@param map function
---@param path string
---@return function map
function map_identity.with_file(map, path)
  file_texts[map] = read_file(path)
  return map
end

map_identity.source = source_text

---@param map function
---@param ignored string[] the job's `map_ignore`
---@return string variables a JSON object, with null for those that are ignored
function map_identity.variables(map, ignored)
  local walk = { ignored = ignored, digests = {}, seen = { [map] = "itself" }, left = 0, bytes_left = 0 }
  if not library_name(map) then add_variables(map, walk, 0) end
  return json.encode(walk.digests)
end

return map_identity
