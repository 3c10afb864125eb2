-- `help(thing)` and `qdp help NAME`, which show parts of the reference as text for a terminal.

local catalog = require "qdp.cli.catalog"
local definitions = require "qdp.definitions"
local layout = require "qdp.cli.layout"
local options = require "qdp.options"
local reference = require "qdp.reference"
local search = require "qdp.reference.search"

local help = {}

local START = [[
Try:
  states = qdp.encode({ 1, 2, 2 }, { encoding = "amplitude" })
  states
  e = qdp.encoder { encoding = "qiskit.zz", qubits = 3 }
  e:draw()

For more: help(qdp.encode), help(states), help "Buffer:rows", help "qiskit.zz".
Other words are searched for: help "kernel".
Tab completes names, and _ is the last value.]]

---@param slots qdp.StubSlot[]
---@return qdp.HelpRow[]
local function slot_rows(slots)
  local rows = {}
  for i, slot in ipairs(slots) do
    rows[i] = { slot.name, slot.doc == "" and slot.type or ("(%s) %s"):format(slot.type, slot.doc) }
  end
  return rows
end

---@param entry qdp.StubEntry
---@param heading string
---@return string[] parts
local function begin(entry, heading)
  local parts = { heading }
  for _, paragraph in ipairs(reference.paragraphs(entry)) do
    parts[#parts + 1] = paragraph:find("^    ") and paragraph or layout.wrap(paragraph, 0)
  end
  return parts
end

---@param entry qdp.StubEntry
---@return string
local function of_function(entry)
  local parts = begin(entry, reference.signature(entry))
  parts[#parts + 1] = layout.section("Arguments", slot_rows(entry.slots))
  for _, slot in ipairs(entry.slots) do
    -- If the argument's type starts with a class that has no functions, it is a table of options, so list its keys.
    local class = reference.find(slot.type:match("^%w*"))
    if class and class.kind == "class" and #reference.functions_of(class.name) == 0 then
      parts[#parts + 1] = layout.section("Keys of " .. slot.name, slot_rows(reference.fields_of(class)))
    end
  end
  local results = {}
  for i, result in ipairs(entry.results) do results[i] = { result.type, result.name .. " " .. result.doc } end
  parts[#parts + 1] = layout.section("Returns", results)
  return table.concat(parts, "\n\n")
end

---@param entry qdp.StubEntry
---@return string
local function of_class(entry)
  local parts, functions = begin(entry, entry.name), {}
  for i, method in ipairs(reference.functions_of(entry.name)) do
    functions[i] = { method.name:match("[.:][%w_]+$"), reference.summary(method) }
  end
  parts[#parts + 1] = layout.section("Fields", slot_rows(reference.fields_of(entry)))
  parts[#parts + 1] = layout.section("Functions", functions)
  return table.concat(parts, "\n\n")
end

---@return string
local function overview()
  local rows, fields = {}, {}
  for _, topic in ipairs(reference.topics()) do
    local names = {}
    for _, entry in ipairs(topic.entries) do
      local has_methods = entry.kind == "class" and entry.name ~= "qdp" and #reference.functions_of(entry.name) > 0
      if entry.owner == "qdp" or has_methods then names[#names + 1] = entry.name end
    end
    if #names > 0 then rows[#rows + 1] = { topic.title, table.concat(names, ", ") } end
  end
  for i, field in ipairs(reference.find("qdp").slots) do fields[i] = "qdp." .. field.name end
  rows[#rows + 1] = { "Also", table.concat(fields, ", ") }
  rows[#rows + 1] = { "Encodings", table.concat(definitions.names(), ", ") }
  return layout.section("The library", rows) .. "\n\n" .. START
end

---@param entry qdp.StubEntry
---@return string
local function of_entry(entry)
  if entry.name == "qdp" then return overview() end
  if entry.kind == "function" then return of_function(entry) end
  if entry.kind == "class" then return of_class(entry) end
  return table.concat(begin(entry, layout.wrap(entry.name .. " = " .. entry.type:gsub("|", " | "), 0)), "\n\n")
end

---@param name string
---@return string
local function of_encoding(name)
  local encoding, rows = definitions.find(name), {}
  for i, key in ipairs(options.names(encoding.rules)) do
    local rule = encoding.rules[key]
    local default = rule.default ~= nil and "; the default is " .. options.describe(rule.default) or ""
    local kind = rule.choices and '"' .. table.concat(rule.choices, '", "') .. '"' or rule[1]
    rows[i] = { key, kind .. (rule.required and "; required" or default) }
  end
  local parts = { ('qdp.encoder { encoding = "%s" }'):format(name), layout.wrap(encoding.summary or "", 0) }
  parts[#parts + 1] = layout.section("Options", rows)
  parts[#parts + 1] = ('Its qubit order is "%s". help(qdp.encoder) has the keys of every spec.'):format(encoding.order)
  return table.concat(parts, "\n\n")
end

---The help for every method and field of that name. For example, "rows" is a method of Buffer and a field of Report.
---@param name string it may start with a class, as in "Buffer.shape"
---@return string[]
local function of_members(name)
  local class, member = name:match("^(.*)[.:](.*)$")
  local field_of_qdp, texts, fields = class and class:match("^qdp%.(.*)"), {}, {}
  for _, field in ipairs(reference.find("qdp").slots) do
    if field.name == field_of_qdp then class = field.type end
  end
  for _, entry in ipairs(reference.names()) do
    local found = reference.find(entry)
    if found.kind == "function" and found.name:match("[%w_]+$") == (member or name) then
      texts[#texts + 1] = (not class or found.owner == class) and of_function(found) or nil
    elseif found.kind == "class" and (not class or found.name == class) then
      for _, row in ipairs(slot_rows(found.slots)) do
        if row[1] == (member or name) then fields[#fields + 1] = { found.name .. "." .. row[1], row[2] } end
      end
    end
  end
  texts[#texts + 1] = layout.section("Fields and options", fields)
  return texts
end

---The help of a name, or else what a search for it finds. Nil if there is neither.
---@param name string
---@return string?
function help.of_name(name)
  for _, encoding in ipairs(definitions.names()) do
    if encoding == name then return of_encoding(name) end
  end
  local entry = reference.find(name) or reference.find("qdp." .. name) or reference.find((name:gsub("^qdp%.", "")))
  local value = not entry and reference.value_of(name)
  entry = entry or type(value) == "table" and reference.of_value(value)
  if entry then return of_entry(entry) end
  local command = catalog.find(name:match("^qdp (.*)") or "")
  if command then return require("qdp.cli.help").of_command(name:sub(5), command) end
  local texts = of_members(name)
  -- A word that only names an option, such as "kernel", is more likely meant as a topic.
  local is_topic = not texts[2] and not name:find("[.:]") and (not texts[1] or texts[1]:find("^Fields and options"))
  texts[#texts + 1] = is_topic and search(name, texts[1] and "See also" or "Found") or nil
  return texts[1] and table.concat(texts, "\n\n\n")
end

---@param thing? any a function, an object, or the name of anything in the library; with none, an overview
---@return string
function help.text(thing)
  if thing == nil or thing == help.print then return overview() end
  if type(thing) == "string" then
    local text = help.of_name(thing)
    if text then return text end
    local names = definitions.names()
    for _, name in ipairs(reference.names()) do names[#names + 1] = name:gsub("^qdp%.", "") end
    local nearest = options.nearest(thing:gsub("^qdp%.", ""), names)
    local hint = nearest and ('; did you mean "%s"?'):format(nearest) or ""
    options.fail("there is no help for %s%s", options.describe(thing), hint)
  end
  local entry = reference.of_value(thing)
  if entry then return of_entry(entry) end
  for name, member in pairs(require("qdp").math) do
    if member == thing then return help.text("qdp.math." .. name) end
  end
  return options.fail("there is no help for %s that is not qdp's", options.describe(thing))
end

---The REPL's `help`.
---@param ... any
function help.print(...)
  if select("#", ...) > 0 and ... == nil then options.fail("there is no help for nil; is the name spelt right?") end
  print(help.text((...)))
end

return help
