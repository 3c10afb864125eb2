-- Gram matrices of two sets with named columns, their bounds and warnings, and the targets of alignment.

local qdp = require "qdp"
local support = require "support"

local close, fails = support.assert_close, support.assert_fails

support.each_device("columns with names", function(device)
  local folder, encoder

  before_each(function()
    folder, encoder = support.folder(), qdp.encoder { encoding = "qiskit.zz", bandwidth = 0.3, device = device }
    support.write(folder .. "/train.csv", "a,b,c\n0.1,2,30\n0.7,1,10\n0.4,5,20\n")
    support.write(folder .. "/test.csv", "c,a,b\n30,0.1,2\n10,0.7,1\n20,0.4,5\n")
    support.write(folder .. "/other.csv", "b,a,d\n0.1,2,30\n")
  end)

  it("are matched by gram", function()
    local train, test = folder .. "/train.csv", qdp.open(folder .. "/test.csv")
    close(encoder:gram(train):totable(), encoder:gram(test, train):totable(), 2e-5)
    close(encoder:gram(train, nil, { scale = "standard" }):totable(),
      encoder:gram(test, train, { scale = "standard" }):totable(), 2e-5)
    fails(function() encoder:gram(folder .. "/other.csv", train) end, 'train.csv has a column "c"', "other.csv")
  end)

  it("are matched by a saved scaler", function()
    local saved, again = folder .. "/train.dlpack", folder .. "/test.dlpack"
    qdp.run { source = folder .. "/train.csv", encoder = encoder, scale = "minmax", output = saved }
    assert.same({ "a", "b", "c" }, qdp.load_scaler(saved).columns)
    qdp.run { source = folder .. "/test.csv", encoder = encoder, scale = saved, output = again, batch = 2 }
    assert.same(qdp.bloch(qdp.load(saved)):totable(), qdp.bloch(qdp.load(again)):totable())
    fails(function() qdp.run { source = folder .. "/other.csv", encoder = encoder, scale = saved } end, 'column "c"')
  end)
end)

support.each_device("overlaps and their targets", function(device)
  it("are at most 1", function()
    for _, encoding in ipairs { "amplitude", "angle", "qiskit.zz" } do
      local encoder = qdp.encoder { encoding = encoding, dtype = "complex128", device = device }
      local matrix = encoder:gram(qdp.random({ 80, 5 }, { seed = 1 }), qdp.random({ 80, 5 }, { seed = 1 }))
      for i, row in ipairs(matrix:totable()) do assert(row[i] <= 1, encoding) end
    end
  end)

  it("align with real numbers, a column and a matrix", function()
    local y, outer = { 0.5, -1, 2 }, { { 0.25, -0.5, 1 }, { -0.5, 1, -2 }, { 1, -2, 4 } }
    local matrix = qdp.buffer(outer, { device = device })
    for _, target in ipairs { y, { { 0.5 }, { -1 }, { 2 } }, qdp.buffer(y):reshape { 3, 1 }, outer, matrix } do
      close(1, qdp.alignment(matrix, target), 1e-15)
      close(1, qdp.alignment(matrix, target, { center = true }), 1e-14)
    end
    close(1, qdp.alignment(matrix, { 1, -2, 4 }, { kind = "real" }), 1e-15)
    close(qdp.alignment(matrix, { 1, -2, 4 }), qdp.alignment(matrix, y, { kind = "classes" }), 0)
    fails(function() qdp.alignment(matrix, { "a", 1, 2 }, { kind = "real" }) end, "label 1 must be a number")
    fails(function() qdp.alignment(matrix, qdp.zeros { 4, 4 }) end, "not [4, 4]")
    fails(function() qdp.alignment(matrix, y, { kind = "values" }) end, "classes")
  end)

  it("align with classes that are rescaled by their sizes", function()
    local outer = { { 0.25, 0.25, -0.5 }, { 0.25, 0.25, -0.5 }, { -0.5, -0.5, 1 } }
    close(1, qdp.alignment(qdp.buffer(outer, { device = device }), { "a", "a", "b" }, { rescale = true }), 1e-15)
  end)
end)

describe("gram", function()
  local function warnings_of(code)
    local path = support.folder() .. "/script.lua"
    support.write(path, 'local qdp = require "qdp"\n' .. code)
    local run = support.qdp { "run", "--device", "cpu", path }
    assert.equal(0, run.status, run.stderr)
    return run.stderr
  end

  it("warns that one vector is one row", function()
    local gram = 'local x = qdp.buffer { 1, 2, 3 }; assert(#qdp.encoder { encoding = "%s" }:gram(%s) == %d)'
    assert.matches("x:reshape { -1, 1 }", warnings_of(gram:format("angle", "x", 1)), 1, true)
    assert.matches("the 2 values", warnings_of(gram:format("angle", "{ 1, 2 }", 1)))
    assert.equal("", warnings_of(gram:format("angle", "x:reshape { -1, 1 }", 3)))
  end)

  it("warns of underflow", function()
    local gram = 'qdp.encoder { encoding = "angle", dtype = "%s" }:gram(qdp.random({ 9, 100 }, { high = 3, seed = 1 }))'
    assert.matches("complex128", warnings_of(gram:format("complex64")))
    assert.equal("", warnings_of(gram:format("complex128")))
  end)
end)
