-- Reads the LuaLS stubs of lua/types, which are the one source of the reference.

local stubs = {}

---A class's field, or a function's parameter or result.
---@class qdp.StubSlot
---@field name string empty for a result that has none
---@field type string
---@field optional boolean
---@field doc string

---@class qdp.StubEntry
---@field kind "class"|"alias"|"function"
---@field name string "Buffer", "qdp.zeros" or "Buffer:rows"
---@field doc string
---@field type string of an alias
---@field parents string[] of a class
---@field slots qdp.StubSlot[] a class's fields, or a function's parameters
---@field results qdp.StubSlot[]
---@field owner? string the class that a function belongs to

---Splits a type from the words after it. It ends at the first space that is outside brackets and quotes, and does not
---follow `:`, `,` or `|`.
---@param text string
---@return string type without the `qdp.` before each class
---@return string rest
local function split_type(text)
  local depth, quoted, length = 0, false, #text
  for at, character in text:gmatch("()(.)") do
    if character == '"' then
      quoted = not quoted
    elseif not quoted then
      depth = depth + (character:find("[<({[]") and 1 or character:find("[]>)}]") and -1 or 0)
      if character == " " and depth == 0 and not text:sub(at - 1, at - 1):find("[:,|]") then
        length = at - 1
        break
      end
    end
  end
  return (text:sub(1, length):gsub("qdp%.(%u)", "%1")), text:sub(length + 2)
end

---@param text string such as `last? integer The last row.`
---@return qdp.StubSlot
local function named_slot(text)
  local name, mark, rest = text:match("^(%S-)(%??) (.*)")
  local kind, doc = split_type(rest)
  return { name = name, optional = mark == "?", type = kind, doc = doc }
end

---@param name string
---@return string
local function class_name(name)
  return (name:gsub("^qdp%.", ""))
end

---What each kind of annotation adds to the entry being read. Kinds that are not listed are ignored.
---@type table<string, fun(entry: qdp.StubEntry, text: string)>
local TAGS = {
  class = function(entry, text)
    entry.kind, entry.name = "class", class_name(text:match("[%w_.]+"))
    for parent in (text:match(":(.*)") or ""):gmatch("[%w_.]+") do table.insert(entry.parents, class_name(parent)) end
  end,
  alias = function(entry, text)
    entry.kind, entry.name = "alias", class_name(text:match("%S+"))
    entry.type = split_type(text:match(" (.*)") or "")
  end,
  field = function(entry, text)
    if not text:find("^%[") then table.insert(entry.slots, named_slot(text)) end
  end,
  param = function(entry, text) table.insert(entry.slots, named_slot(text)) end,
  ["return"] = function(entry, text)
    local kind, rest = split_type(text)
    local name, doc = rest:match("^(%S*) ?(.*)")
    table.insert(entry.results, { name = name, optional = false, type = kind, doc = doc })
  end,
}

---@param block string comment lines, and the line of code after them
---@param classes table<string, string> the class that each local of the file stands for
---@return qdp.StubEntry?
local function read_block(block, classes)
  local entry, doc = { type = "", parents = {}, slots = {}, results = {} }, {}
  for line in block:gmatch("[^\n]+") do
    local tag, text = line:match("^%-%-%-@(%a+) ?(.*)")
    local holder, separator, name = line:match("^function ([%w_.]+)([.:])([%w_]+)%(")
    if tag then
      if TAGS[tag] then TAGS[tag](entry, text) end
    elseif line:find("^%-%-%-|") then
      entry.type = entry.type:gsub("^string$", "") .. line:sub(4):gsub(" ", "")
    elseif line:find("^%-%-%-") then
      doc[#doc + 1] = line:sub(4)
    elseif holder then
      entry.kind, entry.owner = "function", classes[holder] or holder
      entry.name = (separator == ":" and entry.owner or holder) .. separator .. name
    elseif entry.kind == "class" then
      classes[line:match("^local ([%w_]+)") or line:match("^[%w_.]*")] = entry.name
    end
  end
  entry.doc, entry.type = table.concat(doc, "\n"), entry.type:gsub("^|", "")
  return entry.kind and entry or nil
end

---The entries of one file, in its order. A class that several files add to comes once from each.
---@param source string
---@return qdp.StubEntry[]
function stubs.read(source)
  local entries, classes = {}, {}
  for block in (source .. "\n\n"):gmatch("(.-)\n\n") do entries[#entries + 1] = read_block(block, classes) end
  return entries
end

return stubs
