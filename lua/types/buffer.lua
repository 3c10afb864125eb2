---@meta _

---@class qdp
local qdp = {}

---An element type, by NumPy's name.
---@alias qdp.Dtype string
---| "bool" | "int8" | "int16" | "int32" | "int64" | "uint8" | "uint16" | "uint32" | "uint64"
---| "float16" | "bfloat16" | "float32" | "float64" | "complex64" | "complex128"

---The options of a call that does device work.
---@class qdp.OnStream
---@field stream? qdp.Stream Only enqueue, on this stream. With none the call waits for its result.

---The options of a call that gives a buffer.
---@class qdp.CallOptions: qdp.OnStream
---@field out? qdp.Buffer Written and returned, in place of a new buffer.

---@class qdp.NewOptions: qdp.CallOptions
---@field dtype? qdp.Dtype The default is "float64".
---@field device? qdp.Device|string The default is "cpu".
---@field pinned? boolean Page-locked host memory, which a GPU can copy without blocking the host.

---@class qdp.BufferOptions: qdp.NewOptions
---@field imag? table The imaginary parts, nested alike. The default dtype is then "complex128".

---A buffer with the numbers of a list, or of nested lists. A ragged row, a hole, or a value that the
---dtype cannot hold is an error that names the place. Integer dtypes drop fractions.
---@param rows table
---@param options? qdp.BufferOptions
---@return qdp.Buffer
function qdp.buffer(rows, options) end

---A buffer whose values are not set. A shape is a list of 1 to 8 sizes, or one size.
---@param shape integer[]|integer
---@param options? qdp.NewOptions
---@return qdp.Buffer
function qdp.empty(shape, options) end

---A buffer of zeros.
---@param shape integer[]|integer
---@param options? qdp.NewOptions
---@return qdp.Buffer
function qdp.zeros(shape, options) end

---@class qdp.RandomOptions: qdp.NewOptions
---@field seed? integer One seed gives the same values on every device. With none, each call differs.
---@field low? number The least value. The default is 0.
---@field high? number Values stay below it. The default is 1.

---A buffer of uniform random values.
---@param shape integer[]|integer
---@param options? qdp.RandomOptions
---@return qdp.Buffer
function qdp.random(shape, options) end

---@class qdp.NormalOptions: qdp.NewOptions
---@field seed? integer One seed gives the same values on every device, up to rounding. With none, each call differs.

---A buffer of random values from the standard normal distribution.
---@param shape integer[]|integer
---@param options? qdp.NormalOptions
---@return qdp.Buffer
function qdp.normal(shape, options) end

---@class qdp.ConcatOptions: qdp.CallOptions
---@field axis? integer The axis to join along. The default is 1, which joins rows.

---Joins buffers along an axis, on the first one's device. They must agree in dtype and in their other
---axes.
---@param parts qdp.Buffer[]
---@param options? qdp.ConcatOptions
---@return qdp.Buffer
function qdp.concat(parts, options) end

---@class qdp.ExchangeOptions
---@field stream? qdp.Stream The stream on which the tensor is ready, or is to be.
---@field legacy? boolean A `DLManagedTensor *`, as before DLPack 1.0.

---A buffer over the memory of a `DLManagedTensorVersioned *`, with no copy. qdp owns the tensor from
---here on, even one that it refuses, and calls its deleter once, after its own work on it has ended.
---@param tensor ffi.cdata*|lightuserdata
---@param options? qdp.ExchangeOptions
---@return qdp.Buffer
function qdp.from_dlpack(tensor, options) end

---An array on one device, or a view of one. `#buffer` is its number of rows. Reading it from the host
---waits for the work that writes it, and raises a bad row that lies behind it.
---@class qdp.Buffer
---@field shape integer[] The size of each axis.
---@field strides integer[] The step along each axis, in elements.
---@field dtype qdp.Dtype The type of its elements.
---@field device qdp.Device Where its memory is.
---@field nbytes integer The size of its elements together.
---@field pinned boolean Whether it is page-locked host memory.
---@field read_only boolean Whether it is an import that may not be written.
---@field meta? table<string, any> For states: the encoder's spec, with `encoding`, `qubits` and `order`.
---@operator len: integer
local Buffer = {}

---A view of rows `first` to `last`, which share their memory with this buffer.
---@param first integer
---@param last? integer The default is the last row.
---@return qdp.Buffer
function Buffer:rows(first, last) end

---A view of columns `first` to `last`, along the second axis.
---@param first integer
---@param last? integer The default is the last column.
---@return qdp.Buffer
function Buffer:columns(first, last) end

---A view of the same elements in another shape. One size may be -1. Where the strides allow no such
---view, copy with `to` first.
---@param shape integer[]|integer
---@return qdp.Buffer
function Buffer:reshape(shape) end

---@class qdp.ToOptions: qdp.CallOptions
---@field dtype? qdp.Dtype Converts on the way.

---A compact copy on a device, even on the one where it is already.
---@param device? qdp.Device|string With none, the default device.
---@param options? qdp.ToOptions
---@return qdp.Buffer
function Buffer:to(device, options) end

---A copy in another dtype. Complex to real is refused. Integer dtypes drop fractions and saturate.
---@param dtype qdp.Dtype
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Buffer:astype(dtype, options) end

---Overwrites this buffer with values from any device and dtype, which are broadcast to its shape. The two may overlap.
---@param source qdp.Buffer|table|number
---@param options? qdp.OnStream
---@return qdp.Buffer self
function Buffer:copy_from(source, options) end

---@class qdp.FillOptions: qdp.OnStream
---@field imag? number The imaginary part.

---Sets every element to one value.
---@param value number
---@param options? qdp.FillOptions
---@return qdp.Buffer self
function Buffer:fill(value, options) end

---A copy of the rows listed, in that order. They may repeat.
---@param rows integer[]
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Buffer:take(rows, options) end

---One element, by an index for each axis. A complex dtype gives the real and the imaginary part.
---@param ... integer
---@return number real
---@return number? imag
function Buffer:get(...) end

---The values as nested lists, 2^26 of them at most. A complex dtype gives the real and the imaginary
---parts.
---@return table real
---@return table? imag
function Buffer:totable() end

---Waits for all work on a host buffer, and gives the address of its first element for `ffi.cast`. It is
---valid while the buffer is referenced and not freed.
---@return lightuserdata
function Buffer:pointer() end

---After an encode with `bad_rows = "nan"`: waits, and lists the rows that were filled with NaN.
---@return integer[]
function Buffer:bad_rows() end

---Waits for all pending work on the buffer, and raises a bad row that lies behind it.
---@return qdp.Buffer self
function Buffer:wait() end

---A `DLManagedTensorVersioned *` over this memory, as a `void *`. With `stream`, that stream waits for
---the values; with none, the host does. Whoever takes it must call its deleter, once.
---@param options? qdp.ExchangeOptions
---@return ffi.cdata*
function Buffer:to_dlpack(options) end

---Ends the handle without waiting for the collector. The memory is reused once its views and exports
---are gone too, and its last use has run.
function Buffer:free() end
