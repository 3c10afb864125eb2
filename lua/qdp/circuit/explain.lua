-- encoder:explain(): what a circuit became, and what running it costs.

local counted = require("qdp.options").counted
local mask = require "qdp.circuit.mask"
local reason = require "qdp.circuit.chain.reason"
local sizes = require "qdp.circuit.sizes"

local explain = {}

---What only the qdp_encoder can tell.
---@class qdp.EncoderFacts
---@field device string
---@field engine string of its results
---@field states_engine string
---@field passes integer
---@field hash? string of the plan

---@param tally table<any, integer>
---@param keys any[]
---@param label fun(key: any): string
---@return string
local function list_tally(tally, keys, label)
  local parts = {}
  for _, key in ipairs(keys) do
    if tally[key] then parts[#parts + 1] = tally[key] .. " " .. label(key) end
  end
  return table.concat(parts, ", ")
end

---@type table<string, fun(plan: qdp.Plan, first: integer, last: integer): string>
local DESCRIBE = {}

function DESCRIBE.matrix(plan, first, last)
  if last < first then return "no gates" end
  local forms, gates = {}, 0
  for i = first, last do
    local fold = plan.folds[i]
    forms[fold.form], gates = (forms[fold.form] or 0) + 1, gates + fold.gate_count
  end
  local names = { hadamard = "H", real = "real", general = "complex" }
  return ("%s on %s: %s"):format(counted(gates, "gate"), counted(last - first + 1, "qubit"),
    list_tally(forms, { "hadamard", "real", "general" }, function(form) return names[form] end))
end

function DESCRIBE.diagonal(plan, first, last)
  local tally, all_sizes = {}, {}
  for i = first, last do
    local size = mask.count(plan.terms[i].mask)
    tally[size] = (tally[size] or 0) + 1
  end
  for size = 0, plan.qubits do all_sizes[size + 1] = size end
  return counted(last - first + 1, "term") .. ": " .. list_tally(tally, all_sizes, function(size)
    return size == 0 and "global" or size <= 4 and ("Z"):rep(size) or "Z^" .. size
  end)
end

function DESCRIBE.permutation(plan, first, last)
  local changed = 0
  for i = first, last do
    if plan.parities[i] ~= 2 ^ (i - first) then changed = changed + 1 end
  end
  return "changes " .. counted(changed, "qubit")
end

local OWN_KERNELS = {
  amplitude = "no circuit: each row is padded and divided by its norm",
  basis = "no circuit: each row's value is the index of a 1 among zeros",
}

---@param config qdp.EncoderConfig
---@param facts qdp.EncoderFacts
---@return string?
local function about_chain(config, facts)
  local chain = config.chain
  if not chain then return config.why_no_chain and "not on the chain engine: " .. config.why_no_chain end
  local bond = reason.bond(config.bond)
  local work = ("an overlap takes %.0f products and a measurement %.0f, where a state has 2^%d amplitudes")
    :format(chain.overlap.products, chain.measure.products, config.qubits)
  if facts.engine == "chain" then return ("%s; it is the cheaper engine: %s"):format(bond, work) end
  return ("the chain engine could run it too, with %s, but states are cheaper: %s"):format(bond, work)
end

---@param recipe qdp.Recipe
---@param width integer
---@param facts qdp.EncoderFacts
---@return string
function explain.text(recipe, width, facts)
  local config = recipe:config(width)
  local plan, qubits = config.plan, config.qubits
  local lines = {
    ("%s: %s to %s, %s, %s order, on %s"):format(recipe.encoding.name, counted(config.width, "value"),
      counted(qubits, "qubit"), recipe.dtype, recipe.spec.order, facts.device),
    OWN_KERNELS[recipe.kind],
  }
  if plan then
    local layers = plan.amplitudes > 0 and "the row's amplitudes and then " .. counted(#plan.layers, "layer")
      or #plan.layers == 1 and "a product state" or #plan.layers .. " layers"
    local weights = plan.weight_count > 0 and " and " .. counted(plan.weight_count, "weight") or ""
    lines[2] = ("%s over %s%s (plan %s)"):format(layers, counted(#plan.angles, "angle"), weights, facts.hash)
    if plan.derived[1] then
      lines[3] = ("%s, computed first and once a row"):format(counted(#plan.derived, "derived feature"))
    end
    for i, layer in ipairs(plan.layers) do
      local detail = DESCRIBE[layer.kind](plan, layer.first + 1, layer.first + layer.count)
      lines[#lines + 1] = ("%4d  %-12s %s"):format(i, layer.kind, detail)
    end
  end
  local size = sizes.of_state(qubits, recipe.dtype == "complex64" and 8 or 16)
  local states = ("%s over memory, %s a state"):format(counted(facts.passes, "pass", "passes"), size)
  if facts.states_engine == "chain" then
    states = ("no states, gradients or samples, since a state would take %s"):format(size)
  elseif facts.engine == "chain" then
    states = ("states, gradients and samples run on the %s engine: %s"):format(facts.states_engine, states)
  end
  lines[#lines + 1] = ("runs on the %s engine"):format(facts.engine)
  if facts.engine ~= "chain" then lines[#lines + 1] = states end
  lines[#lines + 1] = about_chain(config, facts)
  if facts.engine == "chain" then lines[#lines + 1] = states end
  return table.concat(lines, "\n")
end

return explain
