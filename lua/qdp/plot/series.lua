-- Reads the series of a line chart, a scatter plot or a histogram, from each form that qdp.plot takes.

local options = require "qdp.options"
local terminal = require "qdp.display.terminal"

local series = {}

---@class qdp.Points
---@field name? string
---@field x? number[] the positions count from 1 where there are none
---@field y number[]

local MOST_SERIES, MOST_VALUES = 40, 2 ^ 24

---Whether a value is a table from names to values, or a list of `{ name = ..., y = ... }`.
---@param value any
---@return boolean
function series.has_names(value)
  if type(value) ~= "table" then return false end
  return type(next(value)) == "string" or type(value[1]) == "table" and type(next(value[1])) == "string"
end

---@param buffer qdp.Buffer
---@param what string
---@return number[]
local function flattened(buffer, what)
  if buffer.dtype:find "^complex" then
    options.fail("qdp.plot: %s must be real, not %s; plot :real() or qdp.math.abs of it", what, buffer.dtype)
  end
  local count = 1
  for _, size in ipairs(buffer.shape) do count = count * size end
  if count > MOST_VALUES then
    options.fail("qdp.plot: %s may hold at most %d values, not %.0f; plot some of its rows", what, MOST_VALUES, count)
  end
  return count == 0 and {} or buffer:to("cpu", { dtype = "float64" }):reshape(-1):totable()
end

---Whether a buffer holds more than one row and more than one column.
---@param value any
---@return boolean
local function is_matrix(value)
  if options.type(value) ~= "Buffer" then return false end
  local long_axes = 0
  for _, size in ipairs(value.shape) do long_axes = long_axes + (size > 1 and 1 or 0) end
  return long_axes > 1
end

---Whether a value is a number, or a buffer of one value such as a loss.
---@param value any
---@return boolean
local function is_single(value)
  return type(value) == "number" or options.type(value) == "Buffer" and #value == 1 and (value.shape[2] or 1) == 1
end

---@param values any
---@param what string
---@param any_shape? boolean
---@return number[]
local function numbers(values, what, any_shape)
  options.value(values, "list|Buffer", "qdp.plot: " .. what)
  if is_matrix(values) and not any_shape then
    options.fail("qdp.plot: %s must be one row or one column, not [%s]", what, table.concat(values.shape, ", "))
  end
  if type(values) ~= "table" then return flattened(values, what) end
  local list = {}
  for i, value in ipairs(values) do
    if not is_single(value) then
      options.fail("qdp.plot: item %d of %s must be a number, not %s", i, what, options.describe(value))
    end
    list[i] = type(value) == "number" and value or flattened(value, what)[1]
  end
  return list
end

---@param matrix qdp.Buffer
---@return number[][]
local function columns_of(matrix)
  local values, width, columns = flattened(matrix, "the matrix"), matrix.shape[2], {}
  if #matrix.shape > 2 or width > MOST_SERIES then
    options.fail("qdp.plot: each column of a matrix is a series, so it must have two axes and at most %d columns, "
      .. "not the shape [%s]", MOST_SERIES, table.concat(matrix.shape, ", "))
  end
  for j = 1, width do
    columns[j] = {}
    for i = 1, #matrix do columns[j][i] = values[(i - 1) * width + j] end
  end
  return columns
end

---The two coordinates, if a value is a matrix of two columns or a list of pairs.
---@param value any
---@param least integer the fewest pairs that count as such a list
---@return any[]? x
---@return any[]? y
local function as_pairs(value, least)
  if is_matrix(value) and #value.shape == 2 and value.shape[2] == 2 then
    local columns = columns_of(value)
    return columns[1], columns[2]
  end
  if type(value) ~= "table" or #value < least then return nil end
  local x, y = {}, {}
  for i, pair in ipairs(value) do
    if type(pair) ~= "table" or #pair ~= 2 then return nil end
    x[i], y[i] = pair[1], pair[2]
  end
  return x, y
end

---Whether a table has numbers as keys and is no list, as when a loss is kept for every tenth step.
---@param value any
---@return boolean
local function is_sparse(value)
  if type(value) ~= "table" or options.is_list(value) then return false end
  for key in pairs(value) do
    if type(key) ~= "number" then return false end
  end
  return true
end

---@param value any values, pairs, or `{ name = ..., x = ..., y = ... }`
---@param name any
---@param kind string
---@return qdp.Points
local function one_series(value, name, kind)
  local x, y
  if type(value) == "table" and type(next(value)) == "string" then
    local rules = { name = "string|number", x = "list|Buffer", y = { "list|Buffer", required = true } }
    local given = options.check(value, rules, "qdp.plot: a series")
    name, x, y = given.name or name, given.x, given.y
  elseif is_sparse(value) then
    x, y = {}, {}
    for key in pairs(value) do x[#x + 1] = key end
    table.sort(x)
    for i, key in ipairs(x) do y[i] = value[key] end
  elseif kind ~= "histogram" then
    x, y = as_pairs(value, 1)
  end
  local what = name and "series " .. options.describe(name) or "the series"
  return {
    name = name and terminal.printable(name),
    x = x and numbers(x, "x of " .. what),
    y = numbers(y or value, what, kind == "histogram"),
  }
end

---@param value qdp.Buffer|table
---@param kind string
---@param has_x boolean whether an option gives the positions
---@return any[] values those of each series
---@return any[] names
local function separate(value, kind, has_x)
  local may_be_points = kind ~= "histogram" and not has_x
  if type(value) ~= "table" then
    if kind == "histogram" or not is_matrix(value) then return { value }, {} end
    if may_be_points and kind == "scatter" and value.shape[2] == 2 then return { value }, {} end
    return columns_of(value), {}
  end
  if type(next(value)) == "string" then
    if value.y and (value.x and kind ~= "histogram" or type(value.name) == "string") then return { value }, {} end
    local names, values = options.names(value), {}
    for i, name in ipairs(names) do values[i] = value[name] end
    return values, names
  end
  if is_sparse(value) then return { value }, {} end
  if not options.is_list(value) then options.fail("qdp.plot: a table of series has either names or numbers as keys") end
  if #value == 0 or is_single(value[1]) or type(value[1]) == "string" then return { value }, {} end
  if may_be_points and as_pairs(value, 3) then return { value }, {} end
  if may_be_points and kind == "scatter" and #value == 2 and not series.has_names(value) then
    local is_plain = not is_matrix(value[1]) and not as_pairs(value[1], 1)
    if is_plain then return { { x = value[1], y = value[2] } }, {} end
  end
  return value, {}
end

---Splits one series by the label of each point.
---@param all qdp.Points[]
---@param groups qdp.Labels|qdp.Buffer
---@return qdp.Points[]
local function grouped(all, groups)
  local labels, whole, group_of, distinct = require("qdp.models.inputs").labels(groups), all[1], {}, {}
  if #all > 1 then options.fail('qdp.plot: option "groups" splits one series, and there are %d', #all) end
  if #labels ~= #whole.y then
    options.fail('qdp.plot: option "groups" must have a label for each of the %d points, not %d', #whole.y, #labels)
  end
  for i, label in ipairs(labels) do
    if not group_of[label] then
      distinct[#distinct + 1], group_of[label] = label, { name = terminal.printable(label), x = {}, y = {} }
    end
    table.insert(group_of[label].x, whole.x and whole.x[i] or i)
    table.insert(group_of[label].y, whole.y[i])
  end
  if type(labels[1]) ~= "boolean" then table.sort(distinct) end
  for i, label in ipairs(distinct) do distinct[i] = group_of[label] end
  return distinct
end

---@param list any[]
local function check_count(list)
  if #list > MOST_SERIES then options.fail("qdp.plot: a chart takes at most %d series, not %d", MOST_SERIES, #list) end
end

---@param value qdp.Buffer|table
---@param kind string
---@param o table<string, any> the options of `qdp.plot`
---@return qdp.Points[]
function series.read(value, kind, o)
  local values, names = separate(value, kind, o.x ~= nil)
  check_count(values)
  local all, shared_x = {}, o.x and numbers(o.x, 'option "x"')
  for i, item in ipairs(values) do
    local points = one_series(item, names[i] or #values > 1 and i or nil, kind)
    points.x = points.x or shared_x
    if points.x and #points.x ~= #points.y then
      options.fail("qdp.plot: %s has %s, but its x has %d", points.name and "series " .. points.name or "the series",
        options.counted(#points.y, "value"), #points.x)
    end
    all[i] = points
  end
  if o.groups then all = grouped(all, o.groups) end
  check_count(all)
  return all
end

return series
