-- Finds the runs of gates on one pair of qubits. However long a run is, it is one 4x4 matrix, so only
-- two variables of it have to cross a cut.

local runs = {}

---Both lists have a variable of each of the two wires.
---@class qdp.Run
---@field first qdp.Variable[]
---@field last qdp.Variable[]
---@field links qdp.Link[]

---@param variable qdp.Variable
---@param other qdp.Wire
---@return boolean
local function joins_only(variable, other)
  for _, link in ipairs(variable.links) do
    local ends = link.variables
    if not link.dropped and (ends[3] or (ends[1].wire ~= other and ends[2].wire ~= other)) then return false end
  end
  return true
end

---The variables that would come to lie inside the run must have no links outside it.
---@param run qdp.Run
---@param link qdp.Link
---@return boolean
local function reaches(run, link)
  for side, last in ipairs(run.last) do
    local gap = link.variables[side].index - last.index
    if gap > 1 or (gap == 1 and last ~= run.first[side] and not joins_only(last, run.last[3 - side].wire)) then
      return false
    end
  end
  return true
end

---@param run qdp.Run
---@return boolean
local function has_inside(run)
  return run.last[1].index > run.first[1].index + 1 or run.last[2].index > run.first[2].index + 1
end

---The runs that have a variable inside them. Two of one pair may share the variables where they meet.
---@param links qdp.Link[] in the order of time
---@return qdp.Run[]
function runs.find(links)
  local all, open = {}, {}
  for _, link in ipairs(links) do
    local ends = link.variables
    if link.phase and #ends == 2 and not link.dropped then
      open[ends[1].wire] = open[ends[1].wire] or {}
      local run = open[ends[1].wire][ends[2].wire]
      if not (run and reaches(run, link)) then
        run = run and { first = run.last, last = run.last, links = {} }
        if not (run and reaches(run, link)) then run = { first = ends, last = ends, links = {} } end
        all[#all + 1], open[ends[1].wire][ends[2].wire] = run, run
      end
      run.last = ends
      table.insert(run.links, link)
    end
  end
  local found = {}
  for _, run in ipairs(all) do found[#found + 1] = has_inside(run) and run or nil end
  return found
end

return runs
