---@meta _

---@class qdp
local qdp = {}

---@class qdp.Encoder
local Encoder = {}

---@class qdp.MeasureOptions: qdp.CallOptions
---@field order? qdp.QubitOrder The qubit order, for states whose `.meta` has none.

---@class qdp.ProbabilityOptions: qdp.MeasureOptions
---@field qubits? integer[] The qubits to keep. The first one listed is the lowest bit of a column.

---@class qdp.SampleOptions: qdp.MeasureOptions
---@field seed? integer Left out, every call draws anew.
---@field first? integer The first row's number (1); the others count up from it.
---@field indices? integer[] Each row's number. With `batch.indices`, draws do not depend on the batch size.

---@class qdp.ExpectationOptions: qdp.SampleOptions
---@field shots? integer Estimates each word from this many measurements. Left out, the result is exact.

---A word such as `"X0 Z2"`, or a list of words. An item may be a weighted sum, which gives one column:
---`{ { "Z0 Z1", 0.5 }, { "X2", -1 } }`, or `{ ["Z0 Z1"] = 0.5, X2 = -1 }`.
---@alias qdp.Words string|(string|table)[]

---The expectation of each Pauli word or sum in each state, as `[rows, words]`.
---@param states qdp.Buffer|table `[rows, 2^n]`
---@param words qdp.Words
---@param options? qdp.ExpectationOptions
---@return qdp.Buffer
function qdp.expectation(states, words, options) end

---Every qubit's Bloch vector, as `[rows, n, 3]` with X, Y and Z.
---@param states qdp.Buffer|table `[rows, 2^n]`
---@param options? qdp.ExpectationOptions
---@return qdp.Buffer
function qdp.bloch(states, options) end

---The probabilities of some qubits' values, as `[rows, 2^#qubits]`. With no qubits named, that of each amplitude.
---@param states qdp.Buffer|table `[rows, 2^n]`
---@param options? qdp.ProbabilityOptions|integer[] The options, or just the list of qubits.
---@param more? qdp.MeasureOptions The options, after a list of qubits.
---@return qdp.Buffer
function qdp.probabilities(states, options, more) end

---Measures each state `shots` times. Gives `[rows, shots]` int64 indices of amplitudes, counted from 0, and -1 for
---a row of NaN.
---@param states qdp.Buffer|table `[rows, 2^n]`
---@param shots integer
---@param options? qdp.SampleOptions
---@return qdp.Buffer
function qdp.sample(states, shots, options) end

---How a result is computed: from the states, as a matrix product along the qubits, or by the cheaper of the two.
---@alias qdp.Method "auto"|"states"|"chain"

---@class qdp.DataSampleOptions: qdp.WeightOptions
---@field seed? integer Left out, every call draws anew.
---@field first? integer The first row's number (1); the others count up from it.
---@field indices? integer[] Each row's number. With `batch.indices`, draws do not depend on the batch size.

---@class qdp.DataExpectationOptions: qdp.DataSampleOptions
---@field shots? integer Estimates each word from this many measurements. Left out, the result is exact.
---@field pullback? boolean Gives a `Pullback` after the result. It cannot go with `shots`.
---@field method? qdp.Method Overrides the choice that `explain` shows.

---@class qdp.DataProbabilityOptions: qdp.GradientOptions
---@field qubits? integer[] The qubits to keep. The first one listed is the lowest bit of a column.
---@field method? qdp.Method Overrides the choice that `explain` shows.

---`qdp.expectation` of the rows' states, which are never all in memory at once.
---@param x qdp.Buffer|table
---@param words qdp.Words
---@param options? qdp.DataExpectationOptions
---@return qdp.Buffer
---@return qdp.Pullback pullback Only with `pullback = true`.
function Encoder:expectation(x, words, options) end

---`qdp.bloch` of the rows' states, which are never all in memory at once.
---@param x qdp.Buffer|table
---@param options? qdp.DataExpectationOptions
---@return qdp.Buffer
---@return qdp.Pullback pullback Only with `pullback = true`.
function Encoder:bloch(x, options) end

---`qdp.probabilities` of the rows' states, which are never all in memory at once.
---@param x qdp.Buffer|table
---@param options? qdp.DataProbabilityOptions|integer[] The options, or just the list of qubits.
---@param more? qdp.DataProbabilityOptions The options, after a list of qubits.
---@return qdp.Buffer
---@return qdp.Pullback pullback Only with `pullback = true`.
function Encoder:probabilities(x, options, more) end

---`qdp.sample` of the rows' states, which are never all in memory at once.
---@param x qdp.Buffer|table
---@param shots integer
---@param options? qdp.DataSampleOptions
---@return qdp.Buffer
function Encoder:sample(x, shots, options) end

---@class qdp.FidelityOptions: qdp.CallOptions
---@field tolerance? number The largest error allowed in an entry. From 1e-3 on, a GPU takes a cheaper product.

---The `[#a, #b]` matrix of squared overlaps between states. Without `b` it is exactly symmetric.
---@param a qdp.Buffer|table `[rows, 2^n]`
---@param b? qdp.Buffer|table
---@param options? qdp.FidelityOptions
---@return qdp.Buffer
function qdp.fidelity(a, b, options) end

---@class qdp.AlignmentOptions
---@field center? boolean First centres both matrices.
---@field kind? "auto"|"classes"|"real" What the labels are. With "auto", numbers are classes if all are whole.
---@field rescale? boolean Divides each entry of the target by the sizes of its two classes, as PennyLane does.

---Kernel-target alignment: the cosine between a square matrix and a target. Classes give +1 for equal labels and -1
---otherwise, and real numbers y give y y^T.
---@param gram qdp.Buffer|table
---@param labels qdp.Labels|qdp.Buffer|table One for each row, or a square matrix that is the target itself.
---@param options? qdp.AlignmentOptions
---@return number
function qdp.alignment(gram, labels, options) end

---Rows for a Gram matrix. A source or a path is read whole.
---@alias qdp.GramData qdp.Buffer|table|qdp.Source|string

---@class qdp.GramOptions: qdp.GradientOptions
---@field scale? qdp.ScaleOptions|qdp.Scaler|string As in a job. It is fitted on `y`, or else on `x`.
---@field output? string Writes the matrix to this file, so that it need not fit in memory, and gives a report.
---@field shard? qdp.Shard|boolean With `output`: writes one share of the rows. `true` takes the launcher's.
---@field resume? boolean With `output`: goes on from the last checkpoint.
---@field checkpoint? number With `output`: the seconds between checkpoints (30).
---@field kernel? "fidelity"|"projected" Squared overlaps, or `exp(-gamma * squared distance)` between Bloch vectors.
---@field gamma? number Of the projected kernel (1).
---@field tolerance? number The largest error allowed in an entry. From 1e-3 on, a GPU takes a cheaper product.
---@field shots? integer Estimates each overlap, or each component of a Bloch vector, from this many measurements.
---@field seed? integer Of the shots. Left out, every call draws anew.
---@field method? qdp.Method Overrides the choice that `explain` shows.

---What `encoder:gram` gives when it writes a file.
---@class qdp.GramReport
---@field output string The file, with the shard in its name.
---@field device qdp.Device Where the matrix was computed.
---@field first integer The file's first row, in the whole matrix.
---@field rows integer The rows in the file.
---@field columns integer The columns in the file.
---@field resumed_rows integer The rows kept from an earlier run.
---@field seconds number The time taken.

---The `[#x, #y]` matrix of squared overlaps between the rows' states, which need not all fit in memory.
---Without `y` it is exactly symmetric, with a unit diagonal.
---@param x qdp.GramData
---@param y? qdp.GramData Pass `nil` to give options alone.
---@param options? qdp.GramOptions
---@return qdp.Buffer|qdp.GramReport
---@return qdp.Pullback pullback Only with `pullback = true`, which cannot go with `output`, `scale` or `shots`.
function Encoder:gram(x, y, options) end
