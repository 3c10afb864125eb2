-- Shows states as lines of kets, each with its amplitude, its probability as a number and a bar, and its phase.

local native = require "qdp.native"
local terminal = require "qdp.display.terminal"

local state = {}

---@class qdp.Amplitude
---@field index integer from 0
---@field real number
---@field imag number
---@field probability number

local BAR_WIDTH = 16

-- A probability below these fractions of the total is taken for a zero with rounding error, and is not shown.
local NOISE = { complex64 = 1e-14, complex128 = 1e-30 }

---How many qubits a buffer's states have, or nil if nothing marks it as states.
---@param buffer qdp.Buffer
---@return integer?
function state.qubits(buffer)
  local meta, shape = buffer.meta, buffer.shape
  if not (meta and NOISE[buffer.dtype] and #shape <= 2 and (meta.order == "little" or meta.order == "big")) then
    return nil
  end
  return type(meta.qubits) == "number" and meta.qubits >= 1 and shape[#shape] == 2 ^ meta.qubits and meta.qubits or nil
end

---An index in binary, highest bit first.
---@param index integer
---@param bits integer
---@return string
function state.digits(index, bits)
  local digits = {}
  for i = 1, bits do digits[i] = math.floor(index / 2 ^ (bits - i)) % 2 end
  return table.concat(digits)
end

---A legend that says which qubit each digit of a ket stands for, such as "|q2 q1 q0⟩".
---@param qubits integer
---@param order qdp.QubitOrder
---@return string
function state.reading(qubits, order)
  local names = {}
  for i = 1, qubits do names[i] = "q" .. (order == "big" and i - 1 or qubits - i) end
  if qubits > 4 then names = { names[1], names[2], "...", names[qubits] } end
  return "|" .. table.concat(names, " ") .. "⟩"
end

---@param probability number
---@param largest number the largest of the probabilities shown with it, which decides the format of all
---@return string
function state.probability_text(probability, largest)
  return largest >= 1e-3 and ("%6.2f%%"):format(100 * probability) or ("%.2e"):format(probability)
end

---A phase as a hue: 0 is blue and a half turn is orange.
---@param angle number
---@return qdp.Colour
local function hue(angle)
  local colour = {}
  for i, peak in ipairs { math.pi, -2.2, 0.35 } do colour[i] = math.floor(150 + 100 * math.cos(angle - peak)) end
  return colour
end

---@param value number
---@param format string
---@return string text without a sign
---@return boolean negative false where it rounds to zero
local function unsigned(value, format)
  local text = format:format(math.abs(value))
  return text, value < 0 and tonumber(text) ~= 0
end

---@param amplitude qdp.Amplitude
---@param qubits integer
---@param largest number the row's highest probability
---@param colour? boolean
---@return string
local function ket_line(amplitude, qubits, largest, colour)
  local format = largest >= 1e-3 and "%.4f" or "%.3e"
  local real, real_negative = unsigned(amplitude.real, format)
  local imag, imag_negative = unsigned(amplitude.imag, format)
  local angle = math.atan2(amplitude.imag, amplitude.real)
  local half_turns, angle_negative = unsigned(angle / math.pi, "%.2f")
  local bar = terminal.pad(terminal.bar(amplitude.probability / largest, BAR_WIDTH), -BAR_WIDTH)
  return ("  |%s⟩  %s%s %s %si  %s %s %s%sπ"):format(
    state.digits(amplitude.index, qubits), real_negative and "-" or " ", real, imag_negative and "-" or "+", imag,
    state.probability_text(amplitude.probability, largest), colour and terminal.paint(bar, hue(angle)) or bar,
    angle_negative and half_turns ~= "1.00" and "-" or " ", half_turns)
end

---Appends one state's lines. If all its kets fit, they are in order of index. Otherwise the largest come first.
---@param lines string[]
---@param buffer qdp.Buffer
---@param row integer
---@param style { qubits: integer, kets: integer, colour?: boolean }
local function add_row(lines, buffer, row, style)
  ---@type qdp.Amplitude[], number
  local found, total = native.largest_amplitudes(buffer, row, math.min(style.kets + 1, 2 ^ style.qubits))
  if total == 0 or total ~= total or total == math.huge then
    lines[#lines + 1] = total == 0 and "  all zeros" or "  not a state: it holds NaN or an infinity"
    return
  end
  local largest = found[1].probability
  while found[2] and found[#found].probability <= total * NOISE[buffer.dtype] do found[#found] = nil end
  local crowded = #found > style.kets
  if crowded then found[#found] = nil end

  -- Probabilities that differ only by rounding get the same rank, so that they too are in order of index.
  local function rank(amplitude) return crowded and math.floor(amplitude.probability / largest * 1e5 + 0.5) or 0 end
  table.sort(found, function(a, b) return rank(a) > rank(b) or (rank(a) == rank(b) and a.index < b.index) end)
  for _, amplitude in ipairs(found) do
    lines[#lines + 1] = ket_line(amplitude, style.qubits, largest, style.colour)
    total = total - amplitude.probability
  end
  if crowded then
    lines[#lines + 1] = ("  the other %.0f hold %.3g%%"):format(2 ^ style.qubits - #found, 100 * math.max(total, 0))
  end
end

---@param buffer qdp.Buffer states, not empty
---@param colour? boolean
---@return string[]
function state.lines(buffer, colour)
  local meta, rows = buffer.meta --[[@as table]], #buffer.shape == 1 and 1 or #buffer
  local lines = {
    ("%s%d qubit%s in %s order: %s"):format(meta.encoding and terminal.printable(meta.encoding) .. ", " or "",
      meta.qubits, meta.qubits == 1 and "" or "s", meta.order, state.reading(meta.qubits, meta.order)),
  }
  local style = { qubits = meta.qubits, kets = rows == 1 and 16 or rows <= 3 and 8 or 4, colour = colour }
  for i = 1, math.min(rows, 3) do
    local row = i < 3 and i or rows
    if row > i then lines[#lines + 1] = "..." end
    if rows > 1 then lines[#lines + 1] = ("row %.0f"):format(row) end
    add_row(lines, buffer, row, style)
  end
  return lines
end

return state
