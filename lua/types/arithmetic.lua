---@meta _

---@class qdp
local qdp = {}

---@class qdp.Buffer
---@operator add(qdp.Values): qdp.Buffer
---@operator sub(qdp.Values): qdp.Buffer
---@operator mul(qdp.Values): qdp.Buffer
---@operator div(qdp.Values): qdp.Buffer
---@operator pow(qdp.Values): qdp.Buffer
---@operator unm: qdp.Buffer
local Buffer = {}

---One side of `+`, `-`, `*`, `/` or `^`. The shapes of the two sides are broadcast as in NumPy.
---@alias qdp.Values qdp.Buffer|number|table

---`a + b`, with `stream` and `out`. `out` may be one of the operands.
---@param a qdp.Values
---@param b qdp.Values
---@param options? qdp.CallOptions
---@return qdp.Buffer
function qdp.add(a, b, options) end

---`a - b`, with `stream` and `out`.
---@param a qdp.Values
---@param b qdp.Values
---@param options? qdp.CallOptions
---@return qdp.Buffer
function qdp.sub(a, b, options) end

---`a * b` element by element, with `stream` and `out`.
---@param a qdp.Values
---@param b qdp.Values
---@param options? qdp.CallOptions
---@return qdp.Buffer
function qdp.mul(a, b, options) end

---`a / b`, with `stream` and `out`.
---@param a qdp.Values
---@param b qdp.Values
---@param options? qdp.CallOptions
---@return qdp.Buffer
function qdp.div(a, b, options) end

---`a ^ b` element by element, with `stream` and `out`.
---@param a qdp.Values
---@param b qdp.Values
---@param options? qdp.CallOptions
---@return qdp.Buffer
function qdp.pow(a, b, options) end

---A view of the real parts.
---@return qdp.Buffer
function Buffer:real() end

---A view of the imaginary parts. A real buffer gives new zeros.
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Buffer:imag(options) end

---The complex conjugates.
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Buffer:conj(options) end

---A view with the axes in reverse order.
---@return qdp.Buffer
function Buffer:transpose() end

---The sums along an axis, which the result lacks. With no axis the result is one value, which `item` reads.
---@param axis? integer|qdp.CallOptions Axes count from 1.
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Buffer:sum(axis, options) end

---The means along an axis, or with no axis the mean of all values.
---@param axis? integer|qdp.CallOptions
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Buffer:mean(axis, options) end

---The least values along an axis, or with no axis the least of all. A NaN among them gives NaN.
---@param axis? integer|qdp.CallOptions
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Buffer:min(axis, options) end

---The greatest values along an axis, or with no axis the greatest of all. A NaN among them gives NaN.
---@param axis? integer|qdp.CallOptions
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Buffer:max(axis, options) end

---The position of the first greatest value, or of the first NaN, as int64 counted from 1. With no axis it counts
---all values in row-major order.
---@param axis? integer|qdp.CallOptions
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Buffer:argmax(axis, options) end

---Waits, and reads a buffer of one value. A complex dtype gives the real and the imaginary part.
---@return number real
---@return number? imag
function Buffer:item() end

---The matrix product. Either side may be a vector.
---@param a qdp.Buffer|table
---@param b qdp.Buffer|table
---@param options? qdp.CallOptions
---@return qdp.Buffer
function qdp.matmul(a, b, options) end

---Solves the linear system `a x = b`. A singular matrix is an error, and so is a value that is not finite. With the
---identity as `b` it gives the inverse.
---@param a qdp.Buffer|table A square matrix.
---@param b qdp.Buffer|table A vector or a matrix with as many rows.
---@param options? qdp.CallOptions
---@return qdp.Buffer
function qdp.solve(a, b, options) end

---The eigenvalues and eigenvectors of a symmetric or Hermitian matrix. Any other matrix is an error.
---@param a qdp.Buffer|table
---@param options? qdp.OnStream
---@return qdp.Buffer values They rise.
---@return qdp.Buffer vectors They are the columns. The largest component of each is real and positive.
function qdp.eigh(a, options) end

---@class qdp.Tolerances
---@field atol? number The absolute tolerance (1e-8).
---@field rtol? number The tolerance relative to `b` (1e-5).

---Whether `|a - b| <= atol + rtol * |b|` holds everywhere, after broadcasting. A NaN is close to nothing.
---@param a qdp.Values
---@param b qdp.Values
---@param options? qdp.Tolerances
---@return boolean
function qdp.allclose(a, b, options) end
