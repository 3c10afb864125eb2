-- The flags of the commands that encode a file, and what they stand for in the library.

local definitions = require "qdp.definitions"
local json = require "qdp.json"
local options = require "qdp.options"
local parse = require "qdp.cli.parse"

local job_flags = {}

local function encoding_names() return require("qdp").encodings() end

---@type qdp.CommandFlag
job_flags.shard_flag =
  { "shard", value = "I/N", help = "take share I of N, counted from 0; `off` takes all rows under a launcher too" }

---@type qdp.CommandFlag[]
local SHARED = {
  { "encoding", short = "e", value = "NAME", required = true, complete = encoding_names,
    help = "one that `qdp encodings` lists, or a .lua file that defines one, which runs with your rights" },
  { "qubits", short = "q", value = "N", type = "integer", min = 1, help = "the fewest that fit, if left out" },
  { "output", short = "o", value = "OUT", required = true, help = "the file to write; its name gives the format" },
  { "dtype", value = "T", choices = { "complex64", "complex128" }, help = "of the states" },
  { "set", value = "OPTION=VALUE", repeated = true,
    help = "any other key of the encoder, such as reps=3, order=big or bad_rows=nan" },
  { "label", value = "COLUMN", help = "the label's column, by name or number, or its key in an archive" },
  { "columns", value = "A,B,...", help = "the features' columns, by name or number" },
  { "key", value = "NAME", help = "the array in an archive" },
  { "read", value = "OPTION=VALUE", repeated = true,
    help = "any other option of qdp.open, such as format=csv, header=false or missing=0" },
  { "scale", value = "HOW", help = "minmax, standard, or a .dlpack file that holds a scaler" },
  { "range", value = "LOW,HIGH", help = "where --scale minmax takes each column" },
  job_flags.shard_flag,
}

---The shared flags, followed by a command's own.
---@param own qdp.CommandFlag[]
---@return qdp.CommandFlag[]
function job_flags.with(own)
  local flags = { unpack(SHARED) }
  for _, flag in ipairs(own) do flags[#flags + 1] = flag end
  return flags
end

---@param text string
---@param convert fun(item: string): any
---@return any[]
local function split(text, convert)
  local items = {}
  for item in (text .. ","):gmatch("(.-),") do items[#items + 1] = convert(item) end
  return items
end

---A number, JSON, words with commas between them, or else the text itself.
---@param text string
---@return any
local function value_of(text)
  local is_json, value = pcall(json.decode, text)
  if is_json and value ~= json.null then return value end
  if text:find("^[^,]+,.*[^,]$") then return split(text, value_of) end
  return text:find("^[-+]?[%d.]") and tonumber(text) or text
end

---@param text string
---@return string|integer
local function column_of(text)
  return text:find("^%-?%d+$") and tonumber(text) or text
end

---@param into table<string, any>
---@param assignments string[]
---@param flag string
---@return table<string, any> into
local function assign(into, assignments, flag)
  for _, assignment in ipairs(assignments) do
    local name, text = assignment:match("^([%w_]+)=(.*)$")
    if not name then parse.usage_error("--%s takes OPTION=VALUE, not %s", flag, options.describe(assignment)) end
    if into[name] ~= nil then parse.usage_error("%s is given twice", name) end
    into[name] = value_of(text)
  end
  return into
end

---Calls a function whose every error comes from the flags.
---@generic T
---@param make fun(...): T
---@param ... any
---@return T
local function from_flags(make, ...)
  local ok, result = pcall(make, ...)
  if not ok then parse.usage_error("%s", tostring(result)) end
  return result
end

---@param args table<string, any>
---@return qdp.Encoder
function job_flags.encoder(args)
  local qdp = require "qdp"
  local encoding = args.encoding:find("%.lua$") and require("qdp.yaml.job").encoding_in(args.encoding) or args.encoding
  local spec = assign({ encoding = encoding, qubits = args.qubits, dtype = args.dtype }, args.set, "set")
  for name, rule in pairs(from_flags(definitions.find, encoding).rules) do
    if rule[1] == "list" and type(spec[name]) ~= "table" then spec[name] = spec[name] and { spec[name] } end
  end
  qdp.device(spec.device) -- a missing GPU fails the job; it is no fault of the call
  return from_flags(qdp.encoder, spec)
end

---@param path string
---@param args table<string, any>
---@return qdp.Source
function job_flags.source(path, args)
  local files = require "qdp.files"
  local label = args.label and column_of(args.label)
  local given = assign({
    label = args.label_file and { args.label_file, label } or label,
    columns = args.columns and split(args.columns, column_of),
    key = args.key,
  }, args.read, "read")
  if tostring(given.missing):lower() == "nan" then given.missing = 0 / 0 end
  from_flags(options.check, given, files.rules, "--read")
  return files.open(path, given)
end

---@param args table<string, any>
---@return (qdp.ScaleOptions|string)? scale options to fit with, or the path of a stored scaler
function job_flags.scale(args)
  if args.range and args.scale ~= "minmax" then parse.usage_error("--range goes with --scale minmax") end
  if args.scale and args.scale:find("[./]") then return args.scale end
  local scale = { method = args.scale, range = args.range and split(args.range, value_of) }
  return args.scale and from_flags(require("qdp.scaler").check_options, scale, "--scale")
end

---@param args table<string, any>
---@return (qdp.Shard|false)? shard nil follows the launcher
function job_flags.shard(args)
  if args.shard == nil then return nil end
  if args.shard == "off" then return false end
  local index, count = args.shard:match("^(%d+)/(%d+)$")
  if not index or tonumber(index) >= tonumber(count) then
    parse.usage_error("--shard takes I/N with I from 0 to N-1, or `off`, not %s", options.describe(args.shard))
  end
  return { index = tonumber(index), count = tonumber(count) }
end

return job_flags
