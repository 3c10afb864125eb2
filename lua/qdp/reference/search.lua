-- Finds the functions, options, encodings and commands whose documentation holds some words.

local catalog = require "qdp.cli.catalog"
local definitions = require "qdp.definitions"
local layout = require "qdp.cli.layout"
local reference = require "qdp.reference"

local MOST_RESULTS = 20

---@class qdp.Searched
---@field name string what `help` takes
---@field summary string
---@field text string all of its documentation

---@param entry qdp.StubEntry
---@param into qdp.Searched[]
local function add_entry(entry, into)
  local texts = { entry.doc }
  for _, slot in ipairs(entry.kind == "function" and entry.slots or {}) do texts[#texts + 1] = slot.doc end
  into[#into + 1] = { name = entry.name, summary = reference.summary(entry), text = table.concat(texts, " ") }
  for _, field in ipairs(entry.kind == "class" and entry.slots or {}) do
    into[#into + 1] = { name = entry.name .. "." .. field.name, summary = field.doc, text = field.doc }
  end
end

---@return qdp.Searched[]
local function everything()
  local all = {}
  for _, name in ipairs(reference.names()) do
    if reference.find(name).kind == "function" then add_entry(reference.find(name), all) end
  end
  for _, name in ipairs(catalog.names()) do
    local command = assert(catalog.find(name))
    all[#all + 1] = { name = "qdp " .. name, summary = command.summary, text = command.description or "" }
  end
  for _, name in ipairs(definitions.names()) do
    all[#all + 1] = { name = name, summary = definitions.find(name).summary or "", text = "" }
  end
  for _, name in ipairs(reference.names()) do
    if reference.find(name).kind ~= "function" then add_entry(reference.find(name), all) end
  end
  return all
end

---@param text string
---@param words string[]
---@return boolean
local function has_all(text, words)
  for _, word in ipairs(words) do
    if not text:lower():find("%f[%w]" .. word) then return false end
  end
  return true
end

---A word without its ending, so that "kernels" finds "kernel" and "validation" finds "validate".
---@param word string
---@return string
local function stem_of(word)
  return #word >= 9 and word:sub(1, 6) or (word:gsub("(%w%w%w[^s])s$", "%1"))
end

---A list of what matches, or nil. Matches in a name come first, and then those in a summary.
---@param query string each of its words must start a word of the text
---@param title string
---@return string?
return function(query, title)
  local words, ranks, rows, count = {}, { {}, {}, {} }, {}, 0
  for word in query:lower():gmatch("%w+") do words[#words + 1] = stem_of(word) end
  for _, item in ipairs(words[1] and everything() or {}) do
    local heading = item.name .. " " .. item.summary
    local rank = has_all(item.name, words) and 1 or has_all(heading, words) and 2
      or has_all(heading .. " " .. item.text, words) and 3
    local is_field = item.name:match("^%u%w*%.(.*)") == query -- which the help has just listed
    if rank and not is_field then table.insert(ranks[rank], item) end
  end
  for _, items in ipairs(ranks) do
    for _, item in ipairs(items) do
      count = count + 1
      rows[count] = count <= MOST_RESULTS and { item.name, item.summary } or nil
    end
  end
  local rest = count > MOST_RESULTS and ("\n  and %d more; add a word to narrow the search"):format(count - #rows) or ""
  return rows[1] and layout.section(title, rows) .. rest
end
