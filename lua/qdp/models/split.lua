-- Splits rows at random into a training set and a test set, or into folds, with each class in proportion.

local inputs = require "qdp.models.inputs"
local native = require "qdp.native"
local options = require "qdp.options"

local split = {}

local RULES = { test = { "number", default = 0.25 }, seed = { "integer", default = 1 } }

---The rows in random order, but with those of one class together. Evenly spaced picks from this list hold each class
---in proportion, to within one row. Where all labels differ, it is a plain shuffle.
---@param labels qdp.Label[]
---@param seed integer
---@return integer[] order
---@return number spare one more random number, from 0 to 1
local function shuffled_by_class(labels, seed)
  local draws, rows = native.random(#labels + 1, { seed = seed }):totable(), {}
  local spare = table.remove(draws)
  for i, draw in ipairs(draws) do
    local other = math.floor(draw * i) + 1
    rows[i] = rows[other]
    rows[other] = i
  end
  local classes, rows_of = {}, {}
  for _, row in ipairs(rows) do
    local label = labels[row]
    if not rows_of[label] then rows_of[label], classes[#classes + 1] = {}, label end
    table.insert(rows_of[label], row)
  end
  local order = {}
  for _, label in ipairs(classes) do
    for _, row in ipairs(rows_of[label]) do order[#order + 1] = row end
  end
  return order, spare
end

---Lists the rows of each part, rising.
---@param part_of integer[]
---@param parts integer
---@return integer[][]
local function rows_of_parts(part_of, parts)
  local lists = {}
  for part = 1, parts do lists[part] = {} end
  for row, part in ipairs(part_of) do table.insert(lists[part], row) end
  return lists
end

---@param labels qdp.Label[]
---@param count integer how many rows to pick
---@param seed integer
---@return integer[] others
---@return integer[] picked
function split.pick(labels, count, seed)
  local order, spare = shuffled_by_class(labels, seed)
  local part_of, owed = {}, math.floor(spare * #labels) -- a random start gives every row the same chance
  for _, row in ipairs(order) do
    owed = owed + count
    part_of[row], owed = owed >= #labels and 2 or 1, owed % #labels
  end
  local parts = rows_of_parts(part_of, 2)
  return parts[1], parts[2]
end

---`qdp.split`.
---@param labels qdp.Labels|qdp.Buffer
---@param given? qdp.SplitOptions
---@return integer[] train
---@return integer[] test
function split.train_and_test(labels, given)
  if options.type(given) == "Buffer" or options.is_list(given) and next(given --[[@as table]]) ~= nil then
    options.fail("qdp.split takes the labels alone, and gives row numbers for x:take(rows)")
  end
  local o, list = options.check(given, RULES, "qdp.split"), inputs.labels(labels)
  if o.test <= 0 or o.test >= 1 then
    options.fail('"test" is a share of the rows such as 0.25, and must be between 0 and 1, not %s', o.test)
  end
  local count = math.ceil(o.test * #list * (1 - 1e-12)) -- 0.07 * 100 is just above 7
  if count >= #list then
    options.fail("holding out %s of %s leaves none to train on", o.test, options.counted(#list, "row"))
  end
  return split.pick(list, count, o.seed)
end

---The rows that each fold holds out.
---@param labels qdp.Label[]
---@param count integer
---@param seed integer
---@return integer[][]
function split.folds(labels, count, seed)
  if count > #labels then options.fail("%s cannot be split into %d folds", options.counted(#labels, "row"), count) end
  local fold_of = {}
  for place, row in ipairs((shuffled_by_class(labels, seed))) do fold_of[row] = (place - 1) % count + 1 end
  return rows_of_parts(fold_of, count)
end

---The rows that a fold trains on.
---@param count integer
---@param held_out integer[]
---@return integer[]
function split.others(count, held_out)
  local is_held, others = {}, {}
  for _, row in ipairs(held_out) do is_held[row] = true end
  for row = 1, count do others[#others + 1] = not is_held[row] and row or nil end
  return others
end

---The items of a list at some positions.
---@generic T
---@param list T[]
---@param rows integer[]
---@return T[]
function split.take(list, rows)
  local taken = {}
  for i, row in ipairs(rows) do taken[i] = list[row] end
  return taken
end

return split
