-- The factors of a circuit's sum over paths. An amplitude is the product of all factors, summed over
-- every variable but the qubits' final values.

local Wires = require "qdp.circuit.chain.wires"
local matrix = require "qdp.circuit.matrix"
local runs = require "qdp.circuit.chain.runs"

local network = {}

---One gate inside a factor of the kind "pair".
---@class qdp.PairPart
---@field kind "on_first"|"on_second"|"on_parity"
---@field fold qdp.FoldItem[]

---One entry of a small matrix, which the variables choose:
---- "matrix": a fold's, at a row and a column; with one variable the column is 0
---- "parity": a fold's, on its diagonal, at the parity of the variables
---- "pair": that of the parts' 4x4 product, at the row of two variables and the column of two more
---@class qdp.ChainFactor
---@field kind "matrix"|"parity"|"pair"
---@field variables qdp.Variable[] distinct
---@field places? integer[] for a pair, where its four are in `variables`
---@field fold? qdp.FoldItem[]
---@field parts? qdp.PairPart[]
---@field side? "ket"|"bra" in a doubled network

---@class qdp.Network
---@field sites integer
---@field factors qdp.ChainFactor[]
---@field outputs table<integer, qdp.Variable> by site, the qubit's final value

local SIGN = { { matrix = Wires.SIGN } }
local ONES = { { matrix = { re = { 1, 1, 1, 1 }, im = { 0, 0, 0, 0 } } } }
local H = { matrix = matrix.H }
local ON_SIDE = { "on_first", "on_second" }

---Where a run has only two variables of a wire, a run with another wire may have the same two. So
---there the fold between them stays a factor of its own.
---@param run qdp.Run
---@param absorbed table<qdp.Link|qdp.FoldItem[], true> gets the links and the folds that the factor holds
---@param inside table<qdp.Variable, true> gets the variables that it sums over
---@return qdp.ChainFactor
local function pair_factor(run, absorbed, inside)
  local parts, at = {}, { run.first[1], run.first[2] }
  for _, link in ipairs(run.links) do
    for side, variable in ipairs(link.variables) do
      if variable ~= at[side] then
        local holds_fold = run.last[side].index > run.first[side].index + 1
        parts[#parts + 1] = { kind = ON_SIDE[side], fold = holds_fold and variable.fold or ONES }
        if holds_fold then absorbed[variable.fold] = true end
        if variable ~= run.last[side] then inside[variable] = true end
        at[side] = variable
      end
    end
    parts[#parts + 1], absorbed[link] = { kind = "on_parity", fold = { { phase = link.phase } } }, true
  end
  local variables, places = { run.last[1], run.last[2] }, { 1, 2, 1, 2 }
  for side, first in ipairs(run.first) do
    if first ~= run.last[side] then variables[#variables + 1], places[2 + side] = first, #variables + 1 end
  end
  return { kind = "pair", variables = variables, places = places, parts = parts }
end

---exp(i a Z...Z) is cos(a) + i sin(a) Z...Z. One auxiliary variable chooses between the two, so it
---alone has to cross the cuts, however long the word is.
---@param factors qdp.ChainFactor[]
---@param link qdp.Link
local function add_long_word(factors, link)
  local choice = { site = link.variables[1].site }
  factors[#factors + 1] = { kind = "matrix", variables = { choice }, fold = { H, { phase = link.phase }, H } }
  for _, variable in ipairs(link.variables) do
    factors[#factors + 1] = { kind = "matrix", variables = { choice, variable }, fold = SIGN }
  end
end

---@param wires qdp.Wires
---@param longest_word integer a phase on more qubits than this gets an auxiliary variable
---@param measured boolean whether each output must be a variable that no link reads
---@return qdp.Network
function network.of(wires, longest_word, measured)
  local factors, outputs, absorbed, inside = {}, {}, {}, {}
  for _, run in ipairs(runs.find(wires.links)) do factors[#factors + 1] = pair_factor(run, absorbed, inside) end
  for _, link in ipairs(wires.links) do
    if link.matrix then
      factors[#factors + 1] = { kind = "matrix", variables = link.variables, fold = { { matrix = link.matrix } } }
    elseif not (link.dropped or absorbed[link]) then
      if #link.variables > longest_word then
        add_long_word(factors, link)
      else
        factors[#factors + 1] = { kind = "parity", variables = link.variables, fold = { { phase = link.phase } } }
      end
    end
  end
  for site = 0, wires.sites - 1 do
    local wire, last = wires.all[site], nil
    local function lead_to(variable, fold)
      if not absorbed[fold] then
        factors[#factors + 1] = { kind = "matrix", variables = { variable, last }, fold = fold }
      end
      last = variable
    end
    for _, variable in ipairs(wire.variables) do
      if not inside[variable] then lead_to(variable, variable.fold) end
    end
    if wire.tail[1] or measured then lead_to({ site = site }, wire.tail) end
    outputs[site] = last
  end
  return { sites = wires.sites, factors = factors, outputs = outputs }
end

---Gives a function that copies a factor for the ket or for the bra. The two share the outputs, and
---each has its own copy of every other variable.
---@param of qdp.Network
---@return fun(factor: qdp.ChainFactor, side: "ket"|"bra"): qdp.ChainFactor
function network.doubler(of)
  local copies = { ket = {}, bra = {} }
  return function(factor, side)
    local variables, own = {}, copies[side]
    for i, variable in ipairs(factor.variables) do
      own[variable] = own[variable] or of.outputs[variable.site] == variable and variable
        or { site = variable.site, side = side }
      variables[i] = own[variable]
    end
    return {
      kind = factor.kind, variables = variables, places = factor.places, fold = factor.fold, parts = factor.parts,
      side = side,
    }
  end
end

return network
