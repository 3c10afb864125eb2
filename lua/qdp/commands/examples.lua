-- qdp examples: lists the sample data and scripts, or copies some into the current folder.

local native = require "qdp.native"
local options = require "qdp.options"
local parse = require "qdp.cli.parse"

---@return string[]
local function names()
  local found = {}
  for _, path in ipairs(native.files()) do found[#found + 1] = path:match("^examples/(.*)") end
  table.sort(found)
  return found
end

---The files that are named, and the data that they read from beside themselves.
---@param wanted string[]
---@return table<string, string> texts by name
local function with_data(wanted)
  local texts = {}
  for _, name in ipairs(wanted) do
    if name:find("^%-") then parse.usage_error("unknown flag %s", name) end
    texts[name] = native.file("examples/" .. name) or parse.usage_error(options.unknown("example", name, names()))
    for data in (name == "README.md" and "" or texts[name]):gmatch("%w+%.csv") do
      texts[data] = native.file("examples/" .. data)
    end
  end
  return texts
end

---@param name string
---@return string?
local function read(name)
  local file = io.open(name, "rb")
  local text = file and (file:read("*a") or "")
  if file then file:close() end
  return text
end

---@param name string
---@param text string
local function write(name, text)
  ---@diagnostic disable-next-line: param-type-mismatch
  local file, problem = io.open(name, "wbx") -- with C's "x", it fails if the name is taken
  if not file then error("cannot write " .. problem, 0) end
  local _, failed = file:write(text)
  failed = select(2, file:close()) or failed
  if not failed then return end
  os.remove(name)
  error(("cannot write %s: %s"):format(name, failed), 0)
end

---@type qdp.Command
return {
  summary = "list the sample data and scripts, or copy them here",
  description = "With no name it describes the examples, and credits their data. With names it writes those files "
    .. "into the current folder, each script with the data that it reads. It replaces no file.",
  examples = { "qdp examples iris.csv digits.csv", "qdp examples train_iris.lua" },
  arguments = { { "names", rest = true, complete = names, help = "the files to copy" } },
  run = function(args)
    if not args.names[1] then return print((native.file("examples/README.md"):gsub("\n$", ""))) end
    local texts = with_data(args.names)
    for name, text in pairs(texts) do
      if (read(name) or text) ~= text then error(name .. " is here already, and differs; move it first", 0) end
    end
    for _, name in ipairs(options.names(texts)) do
      if not read(name) then write(name, texts[name]) end
      if not args.quiet then print(name) end
    end
  end,
}
