---@meta _

---@class qdp
local qdp = {}

---Which bit of an amplitude's index qubit k is: bit k ("little"), or bit n - 1 - k ("big").
---@alias qdp.QubitOrder "little"|"big"

---The earlier name of `qdp.QubitOrder`.
---@alias qdp.Order qdp.QubitOrder

---What an encoder is made from. The encoding's own options stand beside these keys.
---@class qdp.Spec
---@field encoding? string|qdp.CircuitFunction|qdp.Definition A name from `qdp.encodings()`, or a circuit with no name.
---@field qubits? integer Left out, the fewest that fit the first data. `basis` and a bare function need it.
---@field dtype? "complex64"|"complex128" The states' type. The default is "complex64".
---@field order? qdp.QubitOrder The default is the encoding's: "big" for PennyLane's, else "little".
---@field device? qdp.Device|string Where the states are made. The default is `qdp.device()`.
---@field bandwidth? number Multiplies every feature. Not for `amplitude` or the basis encodings.
---@field bad_rows? "error"|"nan" With "nan" a bad row is filled with NaN, and `states:bad_rows()` lists it.
---@field weights? qdp.Buffer|table The values of the encoding's weights, which are copied. Left out, their start.
---@field gates? table[] A circuit as a list of gates, in place of `encoding`.
---@field [string] any

---One encoding, ready to turn rows into states on one device.
---@class qdp.Encoder
---@field encoding string The encoding's name: "custom" for one with none.
---@field kind "amplitude"|"basis"|"circuit" Whether it has kernels of its own or runs a circuit.
---@field qubits integer? Nil until the first data, where the spec left it out.
---@field dtype "complex64"|"complex128" The states' type.
---@field order qdp.QubitOrder The order of the qubits in its states.
---@field device qdp.Device Where its states are made.
---@field weights table? A copy of the weights that it starts with, as nested lists. Nil where it has none.
---@field spec qdp.Spec A copy of its spec with the defaults filled in, and without the device.
local Encoder = {}

---Makes an encoder from a spec or an encoding's name. An Encoder is returned as it is.
---@param spec qdp.Spec|qdp.Encoder|string
---@return qdp.Encoder
function qdp.encoder(spec) end

---Makes an encoder and encodes once. `stream` and `out` may stand in the spec. In a loop, make the
---encoder once instead.
---@param data qdp.Buffer|table
---@param spec qdp.Spec|qdp.Encoder|string
---@param options? qdp.GradientOptions
---@return qdp.Buffer
---@return qdp.Pullback pullback Only with `pullback = true`.
function qdp.encode(data, spec, options) end

---The names of all encodings, built in or defined, sorted.
---@return string[]
function qdp.encodings() end

---Gives `[rows, 2^qubits]` states on the encoder's device, from a buffer on any device or a table of
---rows. Data with one axis is one row, but for `basis` an index a row. Axes after the first are
---flattened.
---@param data qdp.Buffer|table
---@param options? qdp.GradientOptions
---@return qdp.Buffer
---@return qdp.Pullback pullback Only with `pullback = true`.
function Encoder:encode(data, options) end

---The memory that one encode takes.
---@class qdp.Estimate
---@field input_bytes number The rows.
---@field output_bytes number The states.
---@field scratch_bytes number What the kernels need while they run.
---@field total_bytes number The sum of the three.

---The memory for encoding `rows` rows, without allocating it. The width defaults to the latest one,
---else the widest that the qubits take, and the input's dtype to "float64".
---@param rows integer
---@param width? integer
---@param dtype? qdp.Dtype
---@return qdp.Estimate
function Encoder:estimate(rows, width, dtype) end

---Does now what the first rows of this width would: fixes the qubits, records the circuit, and
---raises if the width does not fit. Returns the encoder.
---@param width? integer
---@return qdp.Encoder
function Encoder:prepare(width) end

---The layers that the circuit became, the engine that runs it and why, and its passes over memory, as text.
---@param width? integer
---@return string
function Encoder:explain(width) end

---The circuit as it was recorded, as text with a line for each qubit.
---@param width? integer
---@return string
function Encoder:draw(width) end
