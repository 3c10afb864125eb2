-- The complex 2x2 matrices of fixed gates.

local matrix = {}

---Both lists are row-major.
---@class qdp.Matrix
---@field re number[]
---@field im number[]

-- An entry below this is a zero that a few multiplications have left with a rounding error.
local NOISE = 1e-15

---@param value number
---@return number
local function clean(value)
  return math.abs(value) < NOISE and 0 or value
end

local ROOT = math.sqrt(0.5)

matrix.H = { re = { ROOT, ROOT, ROOT, -ROOT }, im = { 0, 0, 0, 0 } }
matrix.X = { re = { 0, 1, 1, 0 }, im = { 0, 0, 0, 0 } }

---@param axis "rx"|"ry"
---@param angle number
---@return qdp.Matrix
function matrix.rotation(axis, angle)
  local c, s = clean(math.cos(angle / 2)), clean(math.sin(angle / 2))
  if axis == "ry" then return { re = { c, clean(-s), s, c }, im = { 0, 0, 0, 0 } } end
  return { re = { c, 0, 0, c }, im = { 0, clean(-s), clean(-s), 0 } }
end

---diag(exp(i first), exp(i second))
---@param first number
---@param second number
---@return qdp.Matrix
function matrix.phases(first, second)
  return {
    re = { clean(math.cos(first)), 0, 0, clean(math.cos(second)) },
    im = { clean(math.sin(first)), 0, 0, clean(math.sin(second)) },
  }
end

---@param a qdp.Matrix applied second
---@param b qdp.Matrix applied first
---@return qdp.Matrix
function matrix.product(a, b)
  local re, im = {}, {}
  for entry = 1, 4 do
    local i, j = entry <= 2 and 1 or 3, 2 - entry % 2 -- where a's row and b's column start
    re[entry] = clean(a.re[i] * b.re[j] - a.im[i] * b.im[j] + a.re[i + 1] * b.re[j + 2] - a.im[i + 1] * b.im[j + 2])
    im[entry] = clean(a.re[i] * b.im[j] + a.im[i] * b.re[j] + a.re[i + 1] * b.im[j + 2] + a.im[i + 1] * b.re[j + 2])
  end
  return { re = re, im = im }
end

---@param m qdp.Matrix
---@return qdp.Matrix
function matrix.adjoint(m)
  return { re = { m.re[1], m.re[3], m.re[2], m.re[4] }, im = { -m.im[1], -m.im[3], -m.im[2], -m.im[4] } }
end

---The two phases of a diagonal matrix, or nothing for any other.
---@param m qdp.Matrix
---@return number? first
---@return number? second
function matrix.diagonal_phases(m)
  if m.re[2] ~= 0 or m.im[2] ~= 0 then return nil end
  return math.atan2(m.im[1], m.re[1]), math.atan2(m.im[4], m.re[4])
end

---@param m qdp.Matrix
---@return boolean
function matrix.is_real(m)
  return m.im[1] == 0 and m.im[2] == 0 and m.im[3] == 0 and m.im[4] == 0
end

---@param m qdp.Matrix
---@return boolean
function matrix.is_hadamard(m)
  for entry = 1, 4 do
    if clean(m.re[entry] - matrix.H.re[entry]) ~= 0 then return false end
  end
  return matrix.is_real(m)
end

return matrix
