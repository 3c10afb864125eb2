-- The blocks of qubits that an entangling layer acts on, as Qiskit lays them out.

local limits = require "qdp.circuit.limits"
local options = require "qdp.options"

local entanglement = {}

---@alias qdp.Pattern string|integer[][]|table<integer, integer[][]>
---@alias qdp.BlockMaker fun(qubits: integer, size: integer, repetition: integer): integer[][]

---@param first integer
---@param size integer
---@param qubits integer
---@return integer[]
local function window(first, size, qubits)
  local block = {}
  for i = 1, size do block[i] = (first + i - 1) % qubits end
  return block
end

---@generic T
---@param list T[]
---@return T[]
local function reversed(list)
  local result = {}
  for i = 1, #list do result[i] = list[#list + 1 - i] end
  return result
end

---@type table<string, qdp.BlockMaker>
local PATTERNS = {}

-- The combinations in lexicographic order.
function PATTERNS.full(qubits, size)
  local blocks, block = {}, window(0, size, qubits)
  while true do
    blocks[#blocks + 1] = block
    local moving = size
    while moving > 0 and block[moving] == qubits - size + moving - 1 do moving = moving - 1 end
    if moving == 0 then return blocks end
    local following = {}
    for i = 1, size do following[i] = i < moving and block[i] or block[moving] + 1 + i - moving end
    block = following
  end
end

function PATTERNS.linear(qubits, size)
  local blocks = {}
  for first = 0, qubits - size do blocks[first + 1] = window(first, size, qubits) end
  return blocks
end

function PATTERNS.reverse_linear(qubits, size, repetition)
  return reversed(PATTERNS.linear(qubits, size, repetition))
end

-- The windows that wrap round come first.
function PATTERNS.circular(qubits, size)
  if qubits == size then return { window(0, size, qubits) } end
  local blocks = {}
  for i = 1, qubits do blocks[i] = window(i - size, size, qubits) end
  return blocks
end

-- Shifted, circular and alternating.
function PATTERNS.sca(qubits, size, repetition)
  local circular, blocks = PATTERNS.circular(qubits, size, repetition), {}
  for i, block in ipairs(circular) do
    blocks[(i - 1 + repetition) % #circular + 1] = repetition % 2 == 1 and reversed(block) or block
  end
  return blocks
end

function PATTERNS.pairwise(qubits, size, repetition)
  if size == 1 then return PATTERNS.linear(qubits, size, repetition) end
  if size > 2 then options.fail('the entanglement "pairwise" has blocks of two qubits, not of %d', size) end
  local blocks = {}
  for start = 0, 1 do
    for first = start, qubits - 2, 2 do blocks[#blocks + 1] = { first, first + 1 } end
  end
  return blocks
end

local QUBIT = { "integer", min = 0 }
local BLOCKS = { "list", of = { "list", of = QUBIT } }

---The rule for an option that names a pattern, lists the blocks, or maps each size to its blocks.
---@type qdp.FullRule
entanglement.RULE = {
  "string|table",
  choices = options.names(PATTERNS),
  of = { "list", of = { "integer|list", min = 0, of = QUBIT } },
  default = "full",
}

---Whether a pattern is a list of blocks. In Lua, a table from the sizes 1, 2, ... is a list too, but its items
---are lists of blocks.
---@param pattern qdp.Pattern
---@return boolean
function entanglement.is_list(pattern)
  if not options.is_list(pattern) then return false end
  for _, item in ipairs(pattern --[[@as table]]) do
    if type(item[1]) == "table" then return false end
  end
  return true
end

---@param list integer[][]
---@param qubits integer
---@param what string names the list in a message
local function check_blocks(list, qubits, what)
  for i, block in ipairs(options.value(list, BLOCKS, what)) do
    for _, qubit in ipairs(block) do
      if qubit >= qubits then
        options.fail("block %d of %s has qubit %d, but the qubits are 0 to %d", i, what, qubit, qubits - 1)
      end
    end
  end
end

---As in Qiskit, a size that is left out has no blocks. JSON gives the sizes as texts.
---@param by_size table<integer|string, integer[][]>
---@param qubits integer
---@param size integer
---@return integer[][]
local function mapped_blocks(by_size, qubits, size)
  local blocks = {}
  for key, list in pairs(by_size) do
    local own_size = options.value(tonumber(key) or key, { "integer", min = 1 }, "a key of the entanglement")
    local what = ("the entanglement's list for size %d"):format(own_size)
    check_blocks(list, qubits, what)
    for i, block in ipairs(list) do
      if #block ~= own_size then options.fail("block %d of %s has %s", i, what, options.counted(#block, "qubit")) end
    end
    if own_size == size then blocks = list end
  end
  return blocks
end

---@param list integer[][]
---@param qubits integer
---@param size integer
---@return integer[][]
local function listed_blocks(list, qubits, size)
  check_blocks(list, qubits, "the list")
  local blocks = {}
  for _, block in ipairs(list) do
    if #block == size then blocks[#blocks + 1] = block end
  end
  if #blocks == 0 and size == 1 then return PATTERNS.linear(qubits, 1, 0) end
  if #blocks == 0 and #list > 0 then options.fail("the entanglement lists no block of %d qubits", size) end
  return blocks
end

---Refuses a pattern that is too large, before any of its blocks is made.
---@param pattern string
---@param qubits integer
---@param size integer at most `qubits`
local function check_size(pattern, qubits, size)
  local count = (qubits == size or pattern:find("linear$")) and qubits - size + 1 or qubits
  if pattern == "full" then
    count = 1
    for i = 1, math.min(size, qubits - size) do
      count = count * (qubits + 1 - i) / i
      if count > limits.BLOCKS then break end
    end
  end
  if count > limits.BLOCKS or count * size > limits.QUBITS_IN_BLOCKS then
    options.fail('the entanglement "%s" of %s has too many blocks of %.0f: a pattern may have at most %d blocks, '
      .. "which hold %d qubits in all", pattern, options.counted(qubits, "qubit"), size, limits.BLOCKS,
      limits.QUBITS_IN_BLOCKS)
  end
end

---`qdp.entanglement`.
---@param pattern qdp.Pattern
---@param qubits integer
---@param size? integer
---@param repetition? integer
---@return integer[][]
function entanglement.blocks(pattern, qubits, size, repetition)
  options.value(pattern, entanglement.RULE, "the entanglement")
  options.value(qubits, { "integer", min = 1 }, "the number of qubits")
  size = options.value(size or 2, { "integer", min = 1 }, "the size of a block")
  repetition = options.value(repetition or 0, { "integer", min = 0 }, "the repetition")
  if type(pattern) == "table" then
    return (entanglement.is_list(pattern) and listed_blocks or mapped_blocks)(pattern, qubits, size)
  end
  if size > qubits then return {} end
  check_size(pattern, qubits, size)
  return PATTERNS[pattern](qubits, size, repetition)
end

return entanglement
