---@meta _

---@class qdp
---@field required qdp.FullRule Stands for the default of an option that every spec must give.
---@field math qdp.Math The functions that take symbolic features.
local qdp = {}

---A feature, a weight, or arithmetic on them. It takes `+ - * / ^` and `qdp.math`, and has no value to compare.
---@class qdp.Symbol
---@operator add(qdp.Angle): qdp.Symbol
---@operator sub(qdp.Angle): qdp.Symbol
---@operator mul(qdp.Angle): qdp.Symbol
---@operator div(qdp.Angle): qdp.Symbol
---@operator pow(qdp.Angle): qdp.Symbol
---@operator unm: qdp.Symbol

---A row's features: `x[1]` to `x[#x]`. Arithmetic on a whole row acts on each feature.
---@class qdp.Row
---@field [integer] qdp.Symbol
---@operator add(qdp.Angle|qdp.Row): qdp.Row
---@operator sub(qdp.Angle|qdp.Row): qdp.Row
---@operator mul(qdp.Angle|qdp.Row): qdp.Row
---@operator div(qdp.Angle|qdp.Row): qdp.Row
---@operator pow(qdp.Angle|qdp.Row): qdp.Row
---@operator unm: qdp.Row

---The weights' symbols, as nested lists of their shape: `w[layer][k]`. Arithmetic on a list acts on each item,
---and a list of the last axis serves wherever a row does.
---@class qdp.Weights: qdp.Row
---@field [integer] any
---@operator add(qdp.Angle|qdp.Row): qdp.Row
---@operator sub(qdp.Angle|qdp.Row): qdp.Row
---@operator mul(qdp.Angle|qdp.Row): qdp.Row
---@operator div(qdp.Angle|qdp.Row): qdp.Row
---@operator pow(qdp.Angle|qdp.Row): qdp.Row
---@operator unm: qdp.Row

---An angle in radians.
---@alias qdp.Angle number|qdp.Symbol

---Records gates on `c`, with angles made from the features `x` and the weights `w`. It runs once for each width
---of row.
---@alias qdp.CircuitFunction fun(c: qdp.Circuit, x: qdp.Row, options: table<string, any>, w: qdp.Weights)

---Gives the shape of an encoding's weights. A second result is their start, for a spec that gives none: weight `k`,
---counted from 0 in row-major order, starts as `start(k)`. Without it they start as zeros.
---@alias qdp.WeightShape fun(qubits: integer, options: table<string, any>): integer[], (fun(k: integer): number)?

---An encoding.
---@class qdp.Definition
---@field circuit qdp.CircuitFunction Records its gates.
---@field options? table<string, any> Each option's default, or `qdp.required`, or a `qdp.option`.
---@field width? fun(qubits: integer, options: table<string, any>): integer, number? Values a row, or least and most.
---@field weights? qdp.WeightShape Declares weights. Without it, `weights` is a name like any other option's.
---@field order? qdp.QubitOrder The order of a spec that gives none. The default is "little".
---@field bits? boolean Whether a value other than 0 or 1 makes a row bad.
---@field summary? string What it does, in one line.

---Names an encoding, for specs made from now on. Its width is a value for each qubit unless it says
---otherwise. A name may be defined again, but not one that was built into release 0.1.0. Returns the name.
---@param name string
---@param definition qdp.Definition|qdp.CircuitFunction
---@return string
function qdp.define(name, definition) end

---An option whose value is checked, such as `qdp.option { "integer", min = 1, default = 2 }`. The
---first item is "integer", "number", "string", "boolean", "list", "table", "function" or "any", or
---several joined by `|`. The other keys are `default`, `required`, `min`, `max`, `choices`, and for
---a list `length` and `of`.
---@param rule qdp.FullRule
---@return qdp.FullRule
function qdp.option(rule) end

---The blocks of `size` qubits (2) that an entangling layer acts on, in Qiskit's order. The pattern is
---"full", "linear", "reverse_linear", "circular", "sca", "pairwise" or a list of blocks, or a table
---from sizes to such lists. Only "sca" depends on the `repetition`, which counts from 0.
---@param pattern string|integer[][]|table<integer, integer[][]>
---@param qubits integer
---@param size? integer
---@param repetition? integer
---@return integer[][]
function qdp.entanglement(pattern, qubits, size, repetition) end

---Each function takes a number, a symbol, a whole row or a Buffer, and gives the same kind. After a Buffer it takes
---the options `stream` and `out`.
---@class qdp.Math
---@field pi number The same as `math.pi`.
---@field sin fun(x: any, options?: qdp.CallOptions): any The sine.
---@field cos fun(x: any, options?: qdp.CallOptions): any The cosine.
---@field tan fun(x: any, options?: qdp.CallOptions): any The tangent.
---@field asin fun(x: any, options?: qdp.CallOptions): any The arc sine.
---@field acos fun(x: any, options?: qdp.CallOptions): any The arc cosine.
---@field atan fun(x: any, options?: qdp.CallOptions): any The arc tangent.
---@field tanh fun(x: any, options?: qdp.CallOptions): any The hyperbolic tangent.
---@field exp fun(x: any, options?: qdp.CallOptions): any The exponential.
---@field log fun(x: any, options?: qdp.CallOptions): any The natural logarithm.
---@field sqrt fun(x: any, options?: qdp.CallOptions): any The square root.
---@field abs fun(x: any, options?: qdp.CallOptions): any The absolute value.

---The recorder of a circuit, which starts from |0...0>. The matrices are Qiskit's. A one-qubit gate
---takes a qubit, a list of qubits, or none for all. Each method returns the circuit.
---@class qdp.Circuit
---@field qubits integer How many there are. They count from 0.
local Circuit = {}

---Starts from the row, padded with zeros and divided by its norm, in place of |0...0>. It must be the first call.
---The row may be complex if all of it is amplitudes, and no angle reads it.
---@param x qdp.Row The circuit's own row, unchanged.
---@param first? integer With `last`: only the features from `x[first]` to `x[last]` are amplitudes.
---@param last? integer
---@return qdp.Circuit
function Circuit:amplitudes(x, first, last) end

---The Hadamard gate.
---@param qubit? integer|integer[]
---@return qdp.Circuit
function Circuit:h(qubit) end

---The Pauli X gate.
---@param qubit? integer|integer[]
---@return qdp.Circuit
function Circuit:x(qubit) end

---The Pauli Y gate.
---@param qubit? integer|integer[]
---@return qdp.Circuit
function Circuit:y(qubit) end

---The Pauli Z gate.
---@param qubit? integer|integer[]
---@return qdp.Circuit
function Circuit:z(qubit) end

---diag(1, i).
---@param qubit? integer|integer[]
---@return qdp.Circuit
function Circuit:s(qubit) end

---diag(1, -i).
---@param qubit? integer|integer[]
---@return qdp.Circuit
function Circuit:sdg(qubit) end

---diag(1, exp(i pi / 4)).
---@param qubit? integer|integer[]
---@return qdp.Circuit
function Circuit:t(qubit) end

---diag(1, exp(-i pi / 4)).
---@param qubit? integer|integer[]
---@return qdp.Circuit
function Circuit:tdg(qubit) end

---The square root of X.
---@param qubit? integer|integer[]
---@return qdp.Circuit
function Circuit:sx(qubit) end

---exp(-i angle X / 2). Several qubits take one angle, or a row or list with one each.
---@param qubit integer|integer[]
---@param angle qdp.Angle|qdp.Row|qdp.Angle[]
---@return qdp.Circuit
---@overload fun(self: qdp.Circuit, angle: qdp.Angle|qdp.Row|qdp.Angle[]): qdp.Circuit
function Circuit:rx(qubit, angle) end

---exp(-i angle Y / 2). Several qubits take one angle, or a row or list with one each.
---@param qubit integer|integer[]
---@param angle qdp.Angle|qdp.Row|qdp.Angle[]
---@return qdp.Circuit
---@overload fun(self: qdp.Circuit, angle: qdp.Angle|qdp.Row|qdp.Angle[]): qdp.Circuit
function Circuit:ry(qubit, angle) end

---exp(-i angle Z / 2). Several qubits take one angle, or a row or list with one each.
---@param qubit integer|integer[]
---@param angle qdp.Angle|qdp.Row|qdp.Angle[]
---@return qdp.Circuit
---@overload fun(self: qdp.Circuit, angle: qdp.Angle|qdp.Row|qdp.Angle[]): qdp.Circuit
function Circuit:rz(qubit, angle) end

---diag(1, exp(i angle)). Several qubits take one angle, or a row or list with one each.
---@param qubit integer|integer[]
---@param angle qdp.Angle|qdp.Row|qdp.Angle[]
---@return qdp.Circuit
---@overload fun(self: qdp.Circuit, angle: qdp.Angle|qdp.Row|qdp.Angle[]): qdp.Circuit
function Circuit:p(qubit, angle) end

---Qiskit's U: `p(lambda)`, then `ry(theta)`, then `p(phi)`. Each angle takes the forms that `rx` does.
---@param qubit integer|integer[]
---@param theta qdp.Angle|qdp.Row|qdp.Angle[]
---@param phi qdp.Angle|qdp.Row|qdp.Angle[]
---@param lambda qdp.Angle|qdp.Row|qdp.Angle[]
---@return qdp.Circuit
---@overload fun(self: qdp.Circuit, theta: any, phi: any, lambda: any): qdp.Circuit
function Circuit:u(qubit, theta, phi, lambda) end

---PennyLane's Rot: `rz(phi)`, then `ry(theta)`, then `rz(omega)`. Each angle takes the forms that `rx` does.
---@param qubit integer|integer[]
---@param phi qdp.Angle|qdp.Row|qdp.Angle[]
---@param theta qdp.Angle|qdp.Row|qdp.Angle[]
---@param omega qdp.Angle|qdp.Row|qdp.Angle[]
---@return qdp.Circuit
---@overload fun(self: qdp.Circuit, phi: any, theta: any, omega: any): qdp.Circuit
function Circuit:rot(qubit, phi, theta, omega) end

---X on the target where the control is 1.
---@param control integer
---@param target integer
---@return qdp.Circuit
function Circuit:cx(control, target) end

---Y on the target where the control is 1.
---@param control integer
---@param target integer
---@return qdp.Circuit
function Circuit:cy(control, target) end

---Z on the target where the control is 1.
---@param control integer
---@param target integer
---@return qdp.Circuit
function Circuit:cz(control, target) end

---Exchanges two qubits.
---@param a integer
---@param b integer
---@return qdp.Circuit
function Circuit:swap(a, b) end

---The Toffoli gate: X on the target where both controls are 1.
---@param first_control integer
---@param second_control integer
---@param target integer
---@return qdp.Circuit
function Circuit:ccx(first_control, second_control, target) end

---The Fredkin gate: exchanges two qubits where the control is 1.
---@param control integer
---@param a integer
---@param b integer
---@return qdp.Circuit
function Circuit:cswap(control, a, b) end

---`rx` on the target where the control is 1.
---@param control integer
---@param target integer
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:crx(control, target, angle) end

---`ry` on the target where the control is 1.
---@param control integer
---@param target integer
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:cry(control, target, angle) end

---`rz` on the target where the control is 1.
---@param control integer
---@param target integer
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:crz(control, target, angle) end

---`p` on the target where the control is 1.
---@param control integer
---@param target integer
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:cp(control, target, angle) end

---exp(-i angle XX / 2).
---@param a integer
---@param b integer
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:rxx(a, b, angle) end

---exp(-i angle YY / 2).
---@param a integer
---@param b integer
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:ryy(a, b, angle) end

---exp(-i angle ZZ / 2).
---@param a integer
---@param b integer
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:rzz(a, b, angle) end

---exp(-i angle ZX / 2), with Z on `a` and X on `b`.
---@param a integer
---@param b integer
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:rzx(a, b, angle) end

---exp(-i angle P / 2) for a word P of I, X, Y and Z. Letter i acts on the i-th qubit listed.
---@param word string
---@param qubits integer[]
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:pauli_rot(word, qubits, angle) end

---Multiplies the whole state by exp(i angle).
---@param angle qdp.Angle
---@return qdp.Circuit
function Circuit:global_phase(angle) end
