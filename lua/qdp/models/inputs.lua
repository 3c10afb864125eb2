-- Checks what the models are given: Gram matrices, labels and targets.

local native = require "qdp.native"
local options = require "qdp.options"

local inputs = {}

---@alias qdp.Label number|string|boolean

---@param buffer qdp.Buffer
---@return string
local function shape_of(buffer)
  return "[" .. table.concat(buffer.shape, ", ") .. "]"
end

---Raises for a NaN or an infinity, and names its row and column.
---@param buffer qdp.Buffer with one or two axes
---@param what string
function inputs.check_finite(buffer, what)
  -- A sum is the cheapest test. Only if it fails is the place looked for.
  if buffer.nbytes == 0 or math.abs(buffer:sum():item()) < math.huge then return end
  local columns = buffer.shape[2] or 1
  local at = native.math("abs", buffer):argmax():item() - 1
  local row, column = math.floor(at / columns) + 1, at % columns + 1
  local value = buffer.shape[2] and buffer:get(row, column) or buffer:get(row)
  if math.abs(value) < math.huge then return end
  native.fail_data(("%s: row %d%s is %s"):format(what, row, columns > 1 and ", column " .. column or "",
    value ~= value and "NaN" or "infinite"))
end

---A real, finite matrix as a Buffer.
---@param gram any
---@return qdp.Buffer
local function real_matrix(gram)
  options.value(gram, "Buffer|table", "the Gram matrix")
  local matrix = type(gram) == "table" and native.buffer(gram) or gram
  if #matrix.shape ~= 2 or matrix.dtype:find "^complex" then
    options.fail("a Gram matrix is real and has two axes, not %s %s; encoder:gram(x) makes one", shape_of(matrix),
      matrix.dtype)
  end
  inputs.check_finite(matrix, "the Gram matrix")
  return matrix
end

---@param matrix qdp.Buffer
---@param labels integer
local function check_rows(matrix, labels)
  if #matrix == labels then return end
  options.fail("the Gram matrix has %s, but there %s %s", options.counted(#matrix, "row"),
    labels == 1 and "is" or "are", options.counted(labels, "label"))
end

---The Gram matrix of the training rows.
---@param gram any
---@param rows integer how many labels there are
---@return qdp.Buffer
function inputs.training_gram(gram, rows)
  local matrix = real_matrix(gram)
  if matrix.shape[2] ~= #matrix then
    options.fail("training takes the square Gram matrix of the training rows, not %s; encoder:gram(x) makes it",
      shape_of(matrix))
  end
  check_rows(matrix, rows)
  local size = math.min(rows, 64) -- a corner is enough to show that two different sets were compared
  local corner = matrix:rows(1, size):columns(1, size):to("cpu", { dtype = "float64" })
  if not native.allclose(corner, corner:transpose(), { atol = 1e-3 * native.math("abs", corner):max():item() }) then
    native.warn("the Gram matrix is not symmetric; training takes encoder:gram(train), of one set with itself")
  end
  return matrix
end

---The Gram matrix of new rows against the training rows.
---@param gram any
---@param trained integer how many rows the model was trained on
---@param labels? integer how many labels came with the matrix
---@return qdp.Buffer
function inputs.test_gram(gram, trained, labels)
  local matrix = real_matrix(gram)
  if matrix.shape[2] ~= trained then
    options.fail("the Gram matrix is %s, but needs a column for each of the %d training rows; "
      .. "encoder:gram(test, train) makes it", shape_of(matrix), trained)
  end
  if labels then check_rows(matrix, labels) end
  return matrix
end

---A list of labels of one type, from a list or from a Buffer with one value in each row.
---@param labels any
---@return qdp.Label[]
function inputs.labels(labels)
  options.value(labels, "list|Buffer", "the labels")
  if type(labels) ~= "table" then
    if #labels.shape > 2 or (labels.shape[2] or 1) ~= 1 or labels.dtype:find "^complex" then
      options.fail("the labels must be one real value for each row, not %s %s", shape_of(labels), labels.dtype)
    end
    labels = labels:reshape(#labels):totable()
  end
  if #labels == 0 then options.fail("there are no labels") end
  local kind = type(labels[1])
  for i, label in ipairs(labels) do
    if not (kind == "string" or kind == "number" or kind == "boolean") or label ~= label then
      options.fail("label %d must be a number or a text, not %s", i, options.describe(label))
    elseif type(label) ~= kind then
      options.fail("the labels must be of one type, but label 1 is %s and label %d is %s",
        options.describe(labels[1]), i, options.describe(label))
    end
  end
  return labels
end

---The targets of a regression as float64, with one axis or two.
---@param targets any
---@return qdp.Buffer
function inputs.targets(targets)
  options.value(targets, "list|Buffer", "the targets")
  if type(targets) == "table" and type(targets[1]) == "string" then
    options.fail("ridge regression needs numbers, and target 1 is %s; an svm takes classes",
      options.describe(targets[1]))
  end
  local buffer = type(targets) == "table" and native.buffer(targets) or targets
  if #buffer.shape > 2 or buffer.nbytes == 0 or buffer.dtype:find "^complex" then
    options.fail("the targets must be real values, with one row for each row of the data, not %s %s", shape_of(buffer),
      buffer.dtype)
  end
  inputs.check_finite(buffer, "the targets")
  return buffer:astype("float64")
end

return inputs
