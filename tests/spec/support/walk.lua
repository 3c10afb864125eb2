-- A random walk over the Lua API. Each step gives qdp work on some stream, with no ordering of its own,
-- and does the same to a serial model. Whenever the walk looks at a buffer, the two must agree.
-- Values are whole numbers below 100, which every dtype used here holds exactly.

local misuse = require "support.misuse"
local model = require "support.model"
local qdp = require "qdp"
local support = require "support"

local cpu = qdp.device("cpu")
local DTYPES = { "uint8", "int32", "int64", "float16", "float32", "float64" }
local MOST_MATRICES, MOST_STREAMS, MOST_PENDING, MOST_GRAPHS = 12, 4, 6, 3

local Walk = {}
Walk.__index = Walk

-- Park and Miller's generator: a seed gives one walk, whatever else uses math.random.
function Walk:between(least, most)
  self.state = self.state * 48271 % 2147483647
  return least + self.state % (most - least + 1)
end

function Walk:one_in(count) return self:between(1, count) == 1 end
function Walk:pick(list) return list[self:between(1, #list)] end
function Walk:remove(list) return table.remove(list, self:between(1, #list)) end
function Walk:place() return self:one_in(3) and cpu or self.device end

-- A stream for work on these devices: the GPU's, if it is among them.
function Walk:stream(a, b)
  return self:pick(self.streams[a ~= cpu and a or b or cpu])
end

function Walk:maybe_stream(a, b)
  return not self:one_in(8) and self:stream(a, b) or nil
end

-- Adds a buffer and its model to those in play. One that makes room is freed or just dropped.
function Walk:keep(buffer, matrix)
  if #self.matrices >= MOST_MATRICES then
    local old = self:remove(self.matrices)
    if self:one_in(2) then old.buffer:free() end
  end
  table.insert(self.matrices, { buffer = buffer, matrix = matrix })
end

function Walk:any()
  local pair = self:pick(self.matrices)
  return pair.buffer, pair.matrix
end

-- A view of the given size, somewhere in a buffer.
function Walk:block(buffer, matrix, rows, columns)
  local row, column = self:between(1, matrix.rows - rows + 1), self:between(1, matrix.columns - columns + 1)
  return buffer:rows(row, row + rows - 1):columns(column, column + columns - 1),
    model.view(matrix, row, rows, column, columns)
end

-- Two views of one size, which may overlap.
function Walk:two_blocks()
  local a, a_model = self:any()
  local b, b_model = self:any()
  local rows = self:between(1, math.min(a_model.rows, b_model.rows))
  local columns = self:between(1, math.min(a_model.columns, b_model.columns))
  a, a_model = self:block(a, a_model, rows, columns)
  return a, a_model, self:block(b, b_model, rows, columns)
end

function Walk:random_matrix(rows, columns)
  return model.new(rows, columns, function() return self:between(0, 99) end)
end

-- Puts off a check, so that later steps get their chance to spoil what it looks at.
function Walk:later(check)
  if #self.pending >= MOST_PENDING then self:remove(self.pending)() end
  table.insert(self.pending, check)
end

function Walk:new_file(suffix)
  self.files = self.files + 1
  return ("%s/%d.%s"):format(self.folder, self.files, suffix)
end

local function assert_agree(matrix, buffer, tolerance)
  assert(#buffer == matrix.rows and buffer.shape[2] == matrix.columns, "the shapes differ")
  support.assert_close(model.totable(matrix), buffer, tolerance)
end

local steps = {}

function steps.create(w)
  local matrix, device = w:random_matrix(w:between(1, 8), w:between(1, 6)), w:place()
  local how = { dtype = w:pick(DTYPES), device = device, stream = w:maybe_stream(device) }
  how.pinned = device == cpu and w:one_in(2)
  w:keep(qdp.buffer(model.totable(matrix), how), matrix)
end

function steps.zeros(w)
  local rows, columns, device = w:between(1, 8), w:between(1, 6), w:place()
  w:keep(qdp.zeros({ rows, columns }, { dtype = w:pick(DTYPES), device = device, stream = w:maybe_stream(device) }),
    model.new(rows, columns, function() return 0 end))
end

function steps.view(w)
  local buffer, matrix = w:any()
  w:keep(w:block(buffer, matrix, w:between(1, matrix.rows), w:between(1, matrix.columns)))
end

function steps.reshape(w)
  local buffer, matrix = w:any()
  local turned = model.reshape(matrix, matrix.columns, matrix.rows)
  if turned then w:keep(buffer:reshape { matrix.columns, -1 }, turned) end
end

function steps.to(w)
  local device, buffer, matrix = w:place(), w:any()
  w:keep(buffer:to(device, { stream = w:maybe_stream(device, buffer.device) }), model.copy(matrix))
end

function steps.astype(w)
  local buffer, matrix = w:any()
  w:keep(buffer:astype(w:pick(DTYPES), { stream = w:maybe_stream(buffer.device) }), model.copy(matrix))
end

function steps.copy(w)
  local to, to_model, from, from_model = w:two_blocks()
  local stream = w:maybe_stream(to.device, from.device)
  if w:one_in(2) then
    to:copy_from(from, { stream = stream })
  else
    from:to(to.device, { dtype = to.dtype, out = to, stream = stream })
  end
  model.assign(to_model, from_model)
end

function steps.fill(w)
  local value, buffer, matrix = w:between(0, 99), w:two_blocks()
  buffer:fill(value, { stream = w:maybe_stream(buffer.device) })
  model.assign(matrix, model.new(matrix.rows, matrix.columns, function() return value end))
end

function steps.random(w)
  local seed, buffer, matrix = w:between(0, 1000), w:two_blocks()
  if not buffer.dtype:find("int") then return end
  local values = qdp.random(buffer.shape, { seed = seed, high = 99, dtype = buffer.dtype }):totable()
  qdp.random(buffer.shape, { seed = seed, high = 99, out = buffer, stream = w:maybe_stream(buffer.device) })
  model.assign(matrix, model.new(matrix.rows, matrix.columns, function(row, column) return values[row][column] end))
end

function steps.take(w)
  local rows, buffer, matrix = {}, w:any()
  for i = 1, w:one_in(2) and matrix.rows or w:between(1, 8) do rows[i] = w:between(1, matrix.rows) end
  local taken = model.new(#rows, matrix.columns, function(row, column) return model.get(matrix, rows[row], column) end)
  local out = #rows == matrix.rows and buffer or nil
  local result = buffer:take(rows, { stream = w:maybe_stream(buffer.device), out = out })
  if out then model.assign(matrix, taken) else w:keep(result, taken) end
end

function steps.concat(w)
  local a, a_model, b, b_model = w:two_blocks()
  if a.dtype ~= b.dtype or a.device ~= b.device or a_model.rows > 4 then return end
  w:keep(qdp.concat({ a, b }, { stream = w:maybe_stream(a.device) }),
    model.new(2 * a_model.rows, a_model.columns, function(row, column)
      return row <= a_model.rows and model.get(a_model, row, column) or model.get(b_model, row - a_model.rows, column)
    end))
end

-- Some columns of a buffer, an encoder for them, and the states that they must give.
function Walk:encoding()
  local buffer, matrix = self:any()
  buffer, matrix = self:block(buffer, matrix, matrix.rows, self:between(1, math.min(matrix.columns, #self.encoders)))
  return buffer, self.encoders[matrix.columns], model.angle(matrix)
end

function steps.encode(w)
  local buffer, encoder, expected = w:encoding()
  local states = encoder:encode(buffer, { stream = w:maybe_stream(w.device) })
  w:later(function() assert_agree(expected, states, 1e-6) end)
end

function steps.measure(w)
  local buffer, encoder, amplitudes = w:encoding()
  local states = encoder:encode(buffer, { stream = w:maybe_stream(w.device) })
  local probabilities = qdp.probabilities(states, { stream = w:maybe_stream(w.device) })
  local fidelities = qdp.fidelity(states, states:rows(1, 1), { stream = w:maybe_stream(w.device) })
  states:fill(0, { stream = w:stream(w.device) }):free()
  w:later(function()
    assert_agree(model.new(amplitudes.rows, amplitudes.columns, function(row, index)
      return model.get(amplitudes, row, index) ^ 2
    end), probabilities, 1e-6)
    assert_agree(model.new(amplitudes.rows, 1, function(row)
      local overlap = 0
      for index = 1, amplitudes.columns do
        overlap = overlap + model.get(amplitudes, row, index) * model.get(amplitudes, 1, index)
      end
      return overlap ^ 2
    end), fidelities, 1e-5)
  end)
end

function steps.scale(w)
  local buffer, matrix = w:any()
  local ends = model.new(2, matrix.columns, function(row) return row == 1 and 0 or 128 end)
  local scaled = qdp.scaler(model.totable(ends), { method = "minmax", range = { 0, 1 } })
    :apply(buffer, { stream = w:maybe_stream(buffer.device) })
  local expected = model.new(matrix.rows, matrix.columns, function(r, c) return model.get(matrix, r, c) / 128 end)
  w:later(function() assert_agree(expected, scaled, 1e-7) end)
end

function steps.batches(w)
  local buffer, encoder, expected = w:encoding()
  local batches = qdp.batches { source = buffer, encoder = encoder, batch = w:between(1, 4) }
  for states, batch in batches do
    local rows = model.view(expected, batch.first, #states, 1, expected.columns)
    w:later(function() assert_agree(rows, states, 1e-6) end)
    if w:one_in(4) then break end
  end
  batches:close() -- or its thread would still read ahead in the buffer, which later steps write
end

function steps.bad_row(w)
  local rows, stream = { { 1 }, { 2 }, { 3 } }, w:stream(w.device)
  local bad = w:between(1, #rows)
  rows[bad][1] = 0 / 0
  local copy = w.encoders[1]:encode(rows, { stream = stream }):to("cpu", { stream = w:stream(w.device) })
  support.assert_fails(function() copy:wait() end, "row " .. bad)
end

function steps.exchange(w)
  local buffer, matrix = w:any()
  local how = { stream = w:maybe_stream(buffer.device), legacy = w:one_in(2) }
  w:keep(qdp.from_dlpack(buffer:to_dlpack(how), how), matrix)
end

function steps.files(w)
  local buffer, matrix = w:any()
  local path, expected = w:new_file(w:pick { "npy", "dlpack" }), model.copy(matrix)
  local writer = w:one_in(2) and qdp.writer(path)
  if writer then writer:append(buffer) else qdp.save(path, buffer) end
  w:later(function()
    if writer then writer:close() end
    assert_agree(expected, qdp.load(path))
    os.remove(path)
  end)
end

function steps.capture(w)
  local to, to_model, from, from_model = w:two_blocks()
  if to.device ~= from.device then return end
  local stream = w:stream(to.device)
  local graph = stream:capture(function()
    to:copy_from(from:astype("float32", { stream = stream }), { stream = stream })
    if w:one_in(4) then collectgarbage("step") end
  end)
  if #w.graphs >= MOST_GRAPHS then w:remove(w.graphs).graph:close() end
  table.insert(w.graphs, { graph = graph, device = to.device, to = to_model, from = from_model })
end

function steps.launch(w)
  if #w.graphs == 0 then return end
  local captured = w:pick(w.graphs)
  captured.graph:launch { stream = w:maybe_stream(captured.device) }
  model.assign(captured.to, captured.from)
end

function steps.delay(w) w:stream(w:place()):delay(w:between(1, 10) / 10) end

function steps.replace_stream(w)
  local device = w:place()
  local streams = w.streams[device]
  local old = w:remove(streams)
  if w:one_in(2) then old:close() end
  table.insert(streams, device:stream { priority = w:between(-1, 0) })
end

function steps.order(w)
  local device = w:place()
  local a, b = w:stream(device), w:stream(device)
  w:pick({
    function() a:wait(b) end,
    function() a:wait(b:record()) end,
    function() a:record():synchronize() end,
    function() a:synchronize() end,
    function() a:done() end,
  })()
end

function steps.tidy(w)
  local device = w:place()
  w:pick({ function() collectgarbage() end, function() device:trim() end, function() device:synchronize() end })()
end

function steps.look(w)
  local buffer, matrix = w:any()
  if w:one_in(2) then return assert_agree(matrix, buffer) end
  local row, column = w:between(1, matrix.rows), w:between(1, matrix.columns)
  support.assert_close(model.get(matrix, row, column), buffer:get(row, column))
end

function steps.misuse(w) misuse.call(w) end

-- Steps that wait leave less under way, so they are rare.
local WEIGHTS = {
  create = 8, zeros = 4, view = 8, reshape = 4, to = 10, astype = 10, copy = 40, fill = 30, random = 6, take = 10,
  concat = 10, encode = 10, batches = 1, bad_row = 1, exchange = 3, files = 1, capture = 3, launch = 10, delay = 20,
  replace_stream = 3, order = 5, tidy = 1, look = 10, misuse = 8, scale = 2, measure = 3,
}
local CHOICES = {}
for _, name in ipairs(require("qdp.options").names(steps)) do
  for _ = 1, WEIGHTS[name] do CHOICES[#CHOICES + 1] = name end
end

local function begin(device, seed)
  local w = setmetatable({
    device = device, state = seed * 7919 + 1, folder = support.folder(), files = 0,
    matrices = {}, streams = { [cpu] = {}, [device] = {} }, pending = {}, graphs = {}, encoders = {},
  }, Walk)
  for owner, streams in pairs(w.streams) do
    for i = 1, MOST_STREAMS do streams[i] = owner:stream() end
  end
  for qubits = 1, 4 do w.encoders[qubits] = qdp.encoder { encoding = "angle", qubits = qubits, device = device } end
  steps.create(w)
  return w
end

local function finish(w)
  for _, check in ipairs(w.pending) do check() end
  for _, pair in ipairs(w.matrices) do assert_agree(pair.matrix, pair.buffer) end
end

-- Raises at the first difference, with the seed and the step.
return function(device, seed, count)
  local w = begin(device, seed)
  for number = 1, count + 1 do
    local name = number <= count and w:pick(CHOICES) or "finish"
    local ok, problem = pcall(steps[name] or finish, w)
    if not ok then error(("seed %d, step %d (%s): %s"):format(seed, number, name, tostring(problem)), 0) end
  end
end
