-- qdp inspect: describes a data file, or checks it.

local files = require "qdp.files"
local json = require "qdp.json"
local native = require "qdp.native"
local option_flags = require "qdp.cli.option_flags"
local options = require "qdp.options"
local terminal = require "qdp.display.terminal"

local MOST_COLUMNS_SHOWN = 12
local MOST_VALUE_SHOWN = 80

---@param value any
---@return boolean
local function present(value)
  return value ~= nil and value ~= json.null
end

---Prints one line, without any control characters that the file's text may hold.
---@param name string
---@param value any
local function show(name, value)
  if not present(value) then return end
  print(terminal.printable(("%-9s %s"):format(name, value)))
end

---@param shape (integer|table)[]
---@return string
local function shape_text(shape)
  local sizes = {}
  for i, size in ipairs(shape) do sizes[i] = present(size) and ("%d"):format(size) or "?" end
  return "[" .. table.concat(sizes, ", ") .. "]"
end

---@param names string[]
---@return string
local function columns_text(names)
  local shown = math.min(#names, MOST_COLUMNS_SHOWN)
  return table.concat(names, ", ", 1, shown) .. (#names > shown and (" and %d more"):format(#names - shown) or "")
end

---Long values, such as a fitted scaler, are cut short. --json shows them whole.
---@param meta table<string, any>
local function show_metadata(meta)
  for i, key in ipairs(options.names(meta)) do
    local text, whole = native.to_utf8(json.encode(meta[key]), MOST_VALUE_SHOWN)
    show(i == 1 and "metadata" or "", key .. " = " .. text .. (whole and "" or "..."))
  end
end

---@param about table<string, any>
local function show_all(about)
  show("file", about.path)
  show("format", about.format)
  if (about.files or 1) > 1 then show("files", about.files) end
  if present(about.file_bytes) then show("size", native.format_size(about.file_bytes)) end
  for _, array in ipairs(about.arrays or {}) do
    show("array", array.key .. ": " .. (array.error or array.dtype .. " " .. shape_text(array.shape)))
  end
  show("dtype", about.dtype)
  if about.shape then show("shape", shape_text(about.shape)) end
  if present(about.columns) then show("columns", columns_text(about.columns)) end
  show("label", about.label)
  if present(about.meta) then show_metadata(about.meta) end
  for line in (present(about.notes) and about.notes or ""):gmatch("[^\n]+") do show("note", line) end
  if about.verified then show("verified", "every byte was read, and no check failed") end
end

---@type qdp.Command
return {
  summary = "describe a data file, or check it",
  description = "Shows a file's format, dtype, shape and metadata, or the arrays of an archive. "
    .. "With --verify it reads every byte: in a .dlpack file, any flipped or missing byte makes it fail.",
  examples = { "qdp inspect states.dlpack --verify", "qdp inspect 'states-*.dlpack' --json" },
  arguments = { { "file", help = "a file, a directory or a quoted glob" } },
  flags = {
    { "verify", help = "read all the data, and check its checksums" },
    { "json", help = "print the description as JSON" },
    unpack(option_flags.all("source")),
  },
  run = function(args)
    local given = option_flags.check("source", option_flags.values("source", args))
    given.verify = args.verify
    local about = files.inspect(args.file, given)
    if args.json then return print(json.encode(about, { indent = true })) end
    show_all(about)
  end,
}
