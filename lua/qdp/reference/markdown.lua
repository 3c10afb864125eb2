-- Renders the whole reference as Markdown, which is how docs/reference.md is made.

local reference = require "qdp.reference"

local markdown = {}

local HEAD = [[
# Lua reference

<!-- Made from lua/types by `qdp help --reference > docs/reference.md`. Edit the stubs, not this page. -->

Every public name of the Lua library. `help(thing)` in the [REPL](repl.md) and `qdp help NAME` show the same text.
[Scripting in Lua](lua.md) has the conventions. What stands in brackets may be left out.]]

---@param text string
---@return string
local function cell(text)
  return (text:gsub("|", "\\|"))
end

---A type, with a link to each class or alias that it names.
---@param text string
---@return string
local function linked(text)
  return (cell(text):gsub("[<[*]", "\\%0"):gsub("%f[%w]%u%w*", function(name)
    return reference.find(name) and ("[%s](#%s)"):format(name, name:lower())
  end))
end

---@param heading string
---@param slots qdp.StubSlot[]
---@return string?
local function slot_table(heading, slots)
  if #slots == 0 then return nil end
  local lines = { ("| %s | Type | |\n|---|---|---|"):format(heading) }
  for _, slot in ipairs(slots) do
    lines[#lines + 1] = ("| `%s` | %s | %s |"):format(slot.name, linked(slot.type), cell(slot.doc))
  end
  return table.concat(lines, "\n")
end

---@param entry qdp.StubEntry
---@return string?
local function results(entry)
  local texts = {}
  for i, result in ipairs(entry.results) do
    local name = result.name ~= "" and (" (%s)"):format((result.name .. " " .. result.doc):match("(.-)%s*$"))
    texts[i] = linked(result.type) .. (name or "")
  end
  return texts[1] and "Returns " .. table.concat(texts, ", ") .. "."
end

---@param parts string[]
---@param entry qdp.StubEntry
local function add_entry(parts, entry)
  local is_function = entry.kind == "function"
  parts[#parts + 1] = "### " .. (is_function and "`" .. reference.signature(entry) .. "`" or entry.name)
  for _, paragraph in ipairs(reference.paragraphs(entry)) do parts[#parts + 1] = paragraph end
  parts[#parts + 1] = entry.kind == "alias" and linked(entry.type) or nil
  parts[#parts + 1] = slot_table(is_function and "Argument" or "Field", entry.slots)
  parts[#parts + 1] = entry.parents[1] and "With the fields of " .. linked(table.concat(entry.parents, ", ")) .. "."
  parts[#parts + 1] = results(entry)
end

---@return string
function markdown.page()
  local parts, links = { HEAD, "" }, {}
  for i, topic in ipairs(reference.topics()) do
    links[i] = ("[%s](#%s)"):format(topic.title, topic.title:lower():gsub(" ", "-"))
    parts[#parts + 1] = "## " .. topic.title
    for _, entry in ipairs(topic.entries) do
      if entry.name ~= "qdp" then add_entry(parts, entry) end
    end
  end
  parts[2] = table.concat(links, " · ")
  parts[#parts + 1] = "## Other fields of the library"
  parts[#parts + 1] = slot_table("Field of `qdp`", reference.find("qdp").slots)
  return table.concat(parts, "\n\n")
end

return markdown
