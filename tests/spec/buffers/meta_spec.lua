local qdp = require "qdp"
local support = require "support"

support.each_device("the meta of states", function(device)
  local encoders = {}
  for _, order in ipairs { "little", "big" } do
    encoders[order] = qdp.encoder { encoding = "angle", qubits = 2, order = order, device = device }
  end

  ---Rows whose qubit 0 is 1 and whose qubit 1 is 0.
  local function data(count)
    local x = qdp.zeros({ count, 2 }, { device = device })
    x:columns(1, 1):fill(math.pi / 2)
    return x
  end
  local function encode(order, out) return encoders[order]:encode(data(#out), { out = out }) end
  local function empty(shape) return qdp.empty(shape, { dtype = "complex64", device = device }) end
  local function order_of(states) return states.meta and states.meta.order or "none" end

  it("follows an encode through another view, and so do measurements", function()
    local states = encode("little", empty { 3, 4 })
    local row = states:rows(2, 2)
    encode("big", states:rows(1, 3))
    assert.same({ "big", "big" }, { order_of(states), order_of(row) })
    support.assert_close({ { 0, 1 } }, qdp.probabilities(row, { qubits = { 0 } }), 1e-6)
  end)

  it("is that of all the rows, or none", function()
    local states = encode("little", empty { 3, 4 })
    encode("big", states:rows(2, 2))
    support.assert_fails(function() qdp.probabilities(states, { qubits = { 0 } }) end, "qubit order")
    encode("little", states:rows(2, 2))
    assert.equal("little", order_of(states))
    assert.equal("little", order_of(states:rows(2, 1)))
    assert.equal("little", order_of(qdp.concat { states:rows(2, 1), states:rows(2, 1) }))
    assert.equal("none", order_of(states:reshape { 6, 2 }))
    assert.equal("none", order_of(states:reshape { 3, 2, 2 }))
    states:columns(2, 2):fill(0)
    assert.equal("none", order_of(states:rows(1, 1)))
  end)

  it("tells apart states that lie side by side", function()
    local wide = empty { 3, 8 }
    encode("little", wide:columns(1, 4))
    encode("big", wide:columns(5, 8))
    for first, order in pairs { "little", [3] = "none", [5] = "big" } do
      assert.equal(order, order_of(wide:columns(first, first + 3):rows(2, 3)))
    end
  end)

  it("agrees with a list of each row's order, over random writes", function()
    local ROWS = 8
    local states, orders = empty { ROWS, 4 }, {}
    local function common(first, last)
      for row = first, last do
        if orders[row] ~= orders[first] then return "none" end
      end
      return orders[first] or "none"
    end
    math.randomseed(1)
    for _ = 1, 200 do
      local count = math.random(4)
      local first, source = math.random(ROWS - count + 1), math.random(ROWS - count + 1)
      local out, order = states:rows(first, first + count - 1), ({ "little", "little", "big", "none" })[math.random(5)]
      if not order then
        order = common(source, source + count - 1)
        out:copy_from(states:rows(source, source + count - 1))
      elseif order == "none" then
        out:fill(0)
      else
        encode(order, out)
      end
      for row = first, first + count - 1 do orders[row] = order end
      local from = math.random(ROWS)
      for to = from, ROWS do assert.equal(common(from, to), order_of(states:rows(from, to))) end
    end
  end)

  it("follows each launch of a graph", function()
    local stream, x = device:stream(), data(2)
    local states, source, copy, taken = empty { 2, 4 }, encode("little", empty { 2, 4 }), empty { 2, 4 }, nil
    local graph = stream:capture(function()
      encoders.big:encode(x, { stream = stream, out = states })
      copy:copy_from(source, { stream = stream })
      taken = source:take({ 2 }, { stream = stream })
    end)
    encode("little", states)
    encode("big", source)
    graph:launch()
    assert.same({ "big", "big", "big" }, { order_of(states), order_of(copy), order_of(taken) })
    stream:synchronize()
  end)
end)

describe("the metadata of a job's output", function()
  it("names the source as text, whether or not the file's name is UTF-8", function()
    local folder = support.folder()
    for _, name in ipairs { "caf\195\169.npy", "caf\233.npy" } do
      local source, output = folder .. "/" .. name, folder .. "/out.dlpack"
      qdp.save(source, qdp.buffer { { 1, 2 } })
      qdp.run { source = source, encoder = { encoding = "amplitude", qubits = 1, device = "cpu" }, output = output }
      assert.equal("caf\195\169.npy", qdp.load(output).meta.source)
    end
  end)
end)
