-- A buffer's values as a grid. Only the corners of a large one are read.

local terminal = require "qdp.display.terminal"

local array = {}

local GAP = 0 -- stands in a list of indices for those that are left out

---All indices of a short axis, or both ends of a long one.
---@param size integer
---@param most integer
---@param edge integer
---@return integer[]
local function shown(size, most, edge)
  local indices = {}
  for i = 1, size <= most and size or 2 * edge + 1 do
    indices[i] = (size <= most or i <= edge) and i or i == edge + 1 and GAP or size - (2 * edge + 1 - i)
  end
  return indices
end

---@param value number
---@param digits integer
---@return string
local function number_text(value, digits)
  local whole = value % 1 == 0 and math.abs(value) < 2 ^ 53
  return (whole and "%.0f" or "%." .. digits .. "g"):format(value == 0 and 0 or value)
end

---@param real number
---@param imag? number
---@return string
local function value_text(real, imag)
  if not imag then return number_text(real, 5) end
  return number_text(real, 4) .. (imag < 0 and "-" or "+") .. number_text(math.abs(imag), 4) .. "i"
end

---Appends the grid that `read` gives to `lines`.
---@param lines string[]
---@param rows integer[]
---@param columns integer[]
---@param read fun(row: integer, column: integer): number, number?
local function add_grid(lines, rows, columns, read)
  local cells, widths = {}, {}
  for i, row in ipairs(rows) do
    cells[i] = {}
    for j, column in ipairs(columns) do
      cells[i][j] = (row == GAP or column == GAP) and "..." or value_text(read(row, column))
      widths[j] = math.max(widths[j] or 0, #cells[i][j])
    end
  end
  for _, row in ipairs(cells) do
    for j, cell in ipairs(row) do row[j] = terminal.pad(cell, widths[j] + 2) end
    lines[#lines + 1] = table.concat(row)
  end
end

---A buffer of more than two axes is shown as a stack of matrices. This gives one matrix's indices along the other axes.
---@param shape integer[]
---@param number integer the matrix's place in the stack, from 1
---@return integer[]
local function leading_indices(shape, number)
  local indices, rest = {}, number - 1
  for axis = #shape - 2, 1, -1 do
    indices[axis], rest = rest % shape[axis] + 1, math.floor(rest / shape[axis])
  end
  return indices
end

---@param buffer qdp.Buffer not empty
---@return string[]
function array.lines(buffer)
  local shape, lines = buffer.shape, {}
  local axes, is_complex = #shape, buffer.dtype:find("^complex")
  local columns = is_complex and shown(shape[axes], 4, 2) or shown(shape[axes], 8, 3)
  if axes == 1 then
    add_grid(lines, { 1 }, columns, function(_, column) return buffer:get(column) end)
    return lines
  end

  local matrices = 1
  for axis = 1, axes - 2 do matrices = matrices * shape[axis] end
  for _, number in ipairs(shown(matrices, 3, 1)) do
    if number == GAP then
      lines[#lines + 1] = "..."
    else
      local at = leading_indices(shape, number)
      if axes > 2 then lines[#lines + 1] = ("[%s, :, :]"):format(table.concat(at, ", ")) end
      add_grid(lines, shown(shape[axes - 1], 8, 3), columns, function(row, column)
        at[axes - 1], at[axes] = row, column
        return buffer:get(unpack(at))
      end)
    end
  end
  return lines
end

return array
