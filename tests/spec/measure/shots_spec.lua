-- Shot noise on expectations and Gram matrices.
local qdp = require "qdp"
local support = require "support"

local close, same, fails = support.assert_close, support.assert_same_bytes, support.assert_fails

local function turned(c, x) c:ry(0, x[1]) end

-- Pearson's statistic of the counts against a binomial distribution, as a standard score. Neighbouring outcomes are
-- joined until 20 draws are expected of them.
local function misfit(counts, shots, p)
  local seen = {}
  for _, count in ipairs(counts) do seen[count] = (seen[count] or 0) + 1 end
  local log_mass, statistic, cells, expected, observed = shots * math.log(1 - p), 0, 0, 0, 0
  local left = #counts
  for k = 0, shots do
    local mass = #counts * math.exp(log_mass)
    expected, observed, left = expected + mass, observed + (seen[k] or 0), left - mass
    if k == shots or expected >= 20 and left >= 20 then
      statistic, cells, expected, observed = statistic + (observed - expected) ^ 2 / expected, cells + 1, 0, 0
    end
    if k < shots then log_mass = log_mass + math.log((shots - k) / (k + 1) * p / (1 - p)) end
  end
  assert(cells > 1)
  local freedom = cells - 1 -- Wilson and Hilferty's transformation follows
  return ((statistic / freedom) ^ (1 / 3) - 1 + 2 / (9 * freedom)) / math.sqrt(2 / (9 * freedom))
end

local function correlation(a, b)
  local n, sa, sb, aa, bb, ab = #a, 0, 0, 0, 0, 0
  for i = 1, n do sa, sb, aa, bb, ab = sa + a[i], sb + b[i], aa + a[i] ^ 2, bb + b[i] ^ 2, ab + a[i] * b[i] end
  return (n * ab - sa * sb) / math.sqrt((n * aa - sa * sa) * (n * bb - sb * sb))
end

support.each_device("shot noise", function(device)
  local qubit

  -- Rows whose qubit is 0 with probability p.
  local function rows_with(p, count)
    local rows = qdp.zeros({ count, 1 }, { dtype = "float64" })
    rows:fill(2 * math.acos(math.sqrt(p)))
    return rows
  end

  setup(function() qubit = qdp.encoder { encoding = turned, qubits = 1, dtype = "complex128", device = device } end)
  after_each(function() device:set_memory_limit(0) end)

  -- These lie on both sides of a mean of 10 and of a probability of a half, where the method changes.
  for _, case in ipairs { { 1, 0.3 }, { 20, 0.5 }, { 21, 0.5 }, { 100, 0.099 }, { 100, 0.101 }, { 100, 0.95 },
    { 1000, 0.7 }, { 50000, 0.0001 }, { 50000, 0.4 } } do
    local shots, p = case[1], case[2]
    it(("is binomial for %d shots at %g"):format(shots, p), function()
      local z = support.values(qubit:expectation(rows_with(p, 40000), "Z0", { shots = shots, seed = 1 }))
      local overlaps = support.values(qubit:gram(rows_with(p, 200), rows_with(1, 200), { shots = shots, seed = 2 }))
      for i = 1, #z do
        z[i], overlaps[i] = math.floor((z[i] + 1) / 2 * shots + 0.5), math.floor(overlaps[i] * shots + 0.5)
      end
      close(0, misfit(z, shots, p), 4)
      close(0, misfit(overlaps, shots, p), 4)
    end)
  end

  it("has the right mean and spread at its most shots", function()
    local shots, count, sum, squares = 1e12, 20000, 0, 0
    local spread = 2 * math.sqrt(0.3 * 0.7 / shots)
    for _, z in ipairs((support.values(qubit:expectation(rows_with(0.3, count), "Z0", { shots = shots, seed = 3 })))) do
      sum, squares = sum + (z + 0.4) / spread, squares + ((z + 0.4) / spread) ^ 2
    end
    close(0, sum / count, 4 / math.sqrt(count))
    close(1, squares / count, 4 * math.sqrt(2 / count))
  end)

  it("is independent between rows, columns, terms and seeds", function()
    local count = 10000
    local rows, words = rows_with(0.5, count), { "Z0", "Z0", { { "Z0", 1 }, { "Z0", -1 } } }
    local z = qubit:expectation(rows, words, { shots = 100, seed = 4 })
    local function column(of, at) return (support.values(of:columns(at, at))) end
    local others = { column(z, 2), column(z, 3), column(qubit:expectation(rows, words, { shots = 100, seed = 5 }), 1),
      column(qubit:expectation(rows, words, { shots = 100, seed = 4, first = 2 }), 1) }
    for _, other in ipairs(others) do close(0, correlation(column(z, 1), other), 4 / math.sqrt(count)) end
  end)

  it("leaves what is certain alone, and ignores a rounding error at a half", function()
    close({ { 1, 1 }, { -1, 1 } }, qubit:expectation({ { 0 }, { math.pi } }, { "Z0", "I" }, { shots = 1e6 }))
    for _, shots in ipairs { 7, 20, 1000 } do
      same(qubit:expectation(rows_with(0.5 - 1e-13, 2000), "Z0", { shots = shots, seed = 6 }),
        qubit:expectation(rows_with(0.5 + 1e-13, 2000), "Z0", { shots = shots, seed = 6 }))
    end
  end)

  it("depends on a row's number, and not on its batch or on the states being made", function()
    local encoder = qdp.encoder { encoding = "angle", dtype = "complex128", device = device }
    local x = qdp.random({ 30, 3 }, { seed = 7 })
    local whole = encoder:bloch(x, { shots = 50, seed = 8 })
    same(whole, qdp.bloch(encoder:encode(x), { shots = 50, seed = 8 }))
    same(whole:rows(11, 30), encoder:bloch(x:rows(11, 30), { shots = 50, seed = 8, first = 11 }))
    same(whole:take { 9, 2 }, encoder:bloch(x:take { 9, 2 }, { shots = 50, seed = 8, indices = { 9, 2 } }))
    assert.are_not.same(encoder:bloch(x, { shots = 50 }):totable(), encoder:bloch(x, { shots = 50 }):totable())
  end)

  it("gives NaN for a state whose expectation is past 1", function()
    local states = qdp.buffer({ { 2, 0 } }, { device = device })
    support.assert_close_with_nan(0 / 0, qdp.expectation(states, "Z0", { order = "little", shots = 5 }))
  end)

  support.it_in_little_memory(device, "keeps a Gram matrix symmetric, and the same in any tiles and shards", function()
    local encoder = qdp.encoder { encoding = "qiskit.zz", dtype = "complex128", bandwidth = 0.1, device = device }
    local x, noise = qdp.random({ 70, 10 }, { seed = 9 }), { shots = 200, seed = 10 }
    local whole = encoder:gram(x, nil, noise)
    local entries = whole:totable()
    for i = 1, #x do
      assert.equal(1, entries[i][i])
      for j = 1, i do assert.equal(entries[j][i], entries[i][j]) end
    end
    close(encoder:gram(x), whole, 5 * 0.5 / math.sqrt(noise.shots))

    device:set_memory_limit(support.settled_stats(device).live_bytes + 2 ^ 21)
    same(whole, encoder:gram(x, nil, noise))
    local folder = support.folder()
    for index = 0, 2 do
      encoder:gram(x, nil, { shots = 200, seed = 10, shard = { index, 3 }, output = folder .. "/k.dlpack" })
    end
    same(whole, (qdp.load(folder .. "/k-*.dlpack")))
  end)

  it("is refused where the parts of a matrix would draw differently", function()
    local x, folder = rows_with(0.5, 4), support.folder()
    local output = folder .. "/k.dlpack"
    fails(function() qubit:gram(x, nil, { shots = 5, output = output, resume = true }) end, "needs a `seed`")
    fails(function() qubit:gram(x, nil, { shots = 5, output = output, shard = { 0, 2 } }) end, "needs a `seed`")
    for index = 0, 1 do qubit:gram(x, nil, { shots = 5, seed = index, output = output, shard = { index, 2 } }) end
    fails(function() qdp.load(folder .. "/k-*.dlpack") end, "another job")
  end)

  it("is recorded in a file, with the seed that repeats it", function()
    local x, output = qdp.random({ 20, 1 }, { seed = 11 }), support.folder() .. "/k.dlpack"
    qubit:gram(x, nil, { shots = 1000, output = output })
    local saved = qdp.load(output)
    same(saved, qubit:gram(x, nil, { shots = saved.meta.shots, seed = saved.meta.seed }))
  end)

  it("takes from 1 to 10^12 shots", function()
    for _, shots in ipairs { 0, 1.5, 1e12 + 1 } do
      fails(function() qubit:bloch({ 1 }, { shots = shots }) end, "shots")
      fails(function() qubit:gram({ { 1 } }, nil, { shots = shots }) end, "shots")
    end
    fails(function() qubit:probabilities({ 1 }, { shots = 5 }) end, "shots")
  end)
end)
