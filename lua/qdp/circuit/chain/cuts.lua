-- Decides at which site each factor is applied, so that few variables cross each cut.
--
-- A sweep from the left has met some variables. A factor that also has others can wait, and then
-- the variables that were met must be carried over the cut. Or it can be applied now, and then the
-- others must be. The fewest that have to be carried are a minimum vertex cover of the bipartite
-- graph between the two kinds. Each of them doubles the cut's bond.

local cuts = {}

---@class qdp.Placement
---@field batches table<integer, qdp.ChainFactor[]> by site
---@field bits integer the most variables that cross a cut
---@field cut integer the site to the left of the middle one of the widest cuts

---@alias qdp.Neighbours table<qdp.Variable, qdp.Variable[]>

---The variables that share a factor with this one and have not been met. A variable with more of
---them than a cover may hold is in every cover, so its list can stop there.
---@param factors qdp.ChainFactor[] the variable's; it loses those that have been applied
---@param unmet table<qdp.ChainFactor, integer>
---@param met table<qdp.Variable, true>
---@param most integer
---@return qdp.Variable[]
local function neighbours_in(factors, unmet, met, most)
  local found, seen = {}, {}
  for i = #factors, 1, -1 do
    if #found > most + 1 then break end
    if unmet[factors[i]] == 0 then
      factors[i] = factors[#factors]
      factors[#factors] = nil
    else
      for _, other in ipairs(factors[i].variables) do
        if not (met[other] or seen[other]) then found[#found + 1], seen[other] = other, true end
      end
    end
  end
  return found
end

---Looks for an augmenting path from a variable on the left, and takes it.
---@param left qdp.Variable
---@param neighbours qdp.Neighbours
---@param partner table<qdp.Variable, qdp.Variable> of each matched variable on the right
---@param reached table<qdp.Variable|integer, qdp.Variable|true> a set and a list of those on the right
---@return boolean
local function augment(left, neighbours, partner, reached)
  for _, right in ipairs(neighbours[left]) do
    if not partner[right] then
      partner[right] = left
      return true
    end
  end
  for _, right in ipairs(neighbours[left]) do
    if not reached[right] then
      reached[right], reached[#reached + 1] = true, right
      if augment(partner[right], neighbours, partner, reached) then
        partner[right] = left
        return true
      end
    end
  end
  return false
end

---By Konig's theorem, a cover has the variables on the right that alternating paths reach from the
---unmatched ones on the left. This cover has the fewest on the right, which keeps later choices open.
---@param open qdp.Variable[] those on the left
---@param neighbours qdp.Neighbours
---@param most integer
---@return integer size
---@return qdp.Variable[] right the cover's variables on the right
local function least_cover(open, neighbours, most)
  local partner, unmatched, size, reached = {}, {}, 0, {}
  for _, left in ipairs(open) do
    if augment(left, neighbours, partner, {}) then size = size + 1 else unmatched[#unmatched + 1] = left end
    if size > most then return size, {} end
  end
  for _, left in ipairs(unmatched) do augment(left, neighbours, partner, reached) end
  return size, reached
end

---@param factors qdp.ChainFactor[]
---@param sites integer
---@param most integer it stops at a cut that more variables cross, which bounds the work at each
---@return qdp.Placement
function cuts.place(factors, sites, most)
  local factors_of, at_site, unmet, met, open, batches = {}, {}, {}, {}, {}, {}
  for site = 0, sites - 1 do at_site[site], batches[site] = {}, {} end
  for _, factor in ipairs(factors) do
    unmet[factor] = #factor.variables
    for _, variable in ipairs(factor.variables) do
      if not factors_of[variable] then table.insert(at_site[variable.site], variable) end
      factors_of[variable] = factors_of[variable] or {}
      table.insert(factors_of[variable], factor)
    end
  end

  local function meet(variables, site)
    for _, variable in ipairs(variables) do
      if not met[variable] then
        met[variable], open[#open + 1] = true, variable
        for _, factor in ipairs(factors_of[variable]) do
          unmet[factor] = unmet[factor] - 1
          if unmet[factor] == 0 then table.insert(batches[site], factor) end
        end
      end
    end
  end

  local bits, widest = 0, { 0 }
  for site = 0, sites - 1 do
    meet(at_site[site], site)
    local still_open, neighbours = {}, {}
    for _, variable in ipairs(open) do
      neighbours[variable] = neighbours_in(factors_of[variable], unmet, met, most)
      if neighbours[variable][1] then still_open[#still_open + 1] = variable end
    end
    open = still_open
    local size, early = least_cover(open, neighbours, most)
    if size > bits then bits, widest = size, {} end
    if size == bits then widest[#widest + 1] = site end
    if size > most then break end
    meet(early, site)
  end
  return { batches = batches, bits = bits, cut = widest[math.ceil(#widest / 2)] }
end

return cuts
