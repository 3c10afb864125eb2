-- Weighted sums of Pauli words.
local qdp = require "qdp"
local support = require "support"

local close, fails = support.assert_close, support.assert_fails

support.each_device("a weighted sum", function(device)
  local function states_of(rows, qubits)
    return qdp.encode(qdp.random({ rows, qubits }, { seed = 1 }),
      { encoding = "qiskit.zz", dtype = "complex128", device = device })
  end

  after_each(function() device:set_memory_limit(0) end)

  it("is one column beside the plain words, and may exceed 1", function()
    local states = states_of(6, 13)
    local words = qdp.expectation(states, { "Z0 Z1", "X12", "Y3" }):totable()
    local expected = {}
    for i, w in ipairs(words) do expected[i] = { w[3], 0.5 * w[1] - w[2] + 7, 3 * w[2], 0 } end
    local sums = { "Y3", { { "Z0 Z1", 0.5 }, { "X12", -1 }, { "I", 7 } }, { { "X12", 3 } },
      { { "Y3", 1 }, { "Y3", -1 } } }
    close(expected, qdp.expectation(states, sums), 1e-13)
  end)

  it("may map its words to their weights", function()
    local states = states_of(4, 3)
    support.assert_same_bytes(qdp.expectation(states, { { { "X2", -1 }, { "Y1", 0.1 }, { "Z0 Z1", 0.5 } } }),
      qdp.expectation(states, { { ["Z0 Z1"] = 0.5, Y1 = 0.1, X2 = -1 } }))
  end)

  it("of many terms needs no memory for all of them at once", function()
    local states, sum = states_of(4000, 2), {}
    for i = 1, 400 do sum[i] = { "Z0", 1 / 400 } end -- their values take 12 MiB
    local expected = qdp.expectation(states, "Z0")
    device:set_memory_limit(support.settled_stats(device).live_bytes + 2 ^ 21)
    close(expected, qdp.expectation(states, { sum }), 1e-13)
  end)

  it("of many terms on many qubits needs little memory beside the states", function()
    local states, words, sum = states_of(2, 16), {}, {}
    local kinds = { "Z0 Z15", "Z3", "I" }
    for q = 1, 15 do kinds[#kinds + 1] = ("X%d Y%d"):format(q, q - 1) end
    local values, expected, totals = qdp.expectation(states, kinds):totable(), { {}, {} }, { { 0 }, { 0 } }
    for i = 1, 5000 do -- their partial sums take 1.2 MiB a row
      local kind = i % #kinds + 1
      words[i], sum[i] = kinds[kind], { kinds[kind], 1 / i }
      for row = 1, 2 do
        expected[row][i] = values[row][kind]
        totals[row][1] = totals[row][1] + values[row][kind] / i
      end
    end
    device:set_memory_limit(support.settled_stats(device).live_bytes + 2 ^ 20)
    close(expected, qdp.expectation(states, words), 1e-13)
    close(totals, qdp.expectation(states, { sum }), 1e-12)
  end)

  it("is refused with the place of its fault", function()
    local states = states_of(1, 2)
    local function refused(words, ...) fails(function() qdp.expectation(states, words) end, ...) end
    refused({ { "Z0", 0.5 }, { "X1", -1 } }, "item 1", "lone", "list of their own")
    refused({ "Z0", { { "Z0", 1 }, { "X5", 1 } } }, "sum 2, term 2", "no qubit 5")
    refused({ { { "Z0", 1 }, { 2, "X1" } } }, "term 2 of item 1", "pair")
    refused({ { { "Z0", 1 }, { "X1", 0 / 0 } } }, "sum 1, term 2", "not finite")
    refused({ { "Z0", "X1" } }, "term 1 of item 1")
    refused({ "Z0", {} }, "sum 2 has no terms")
    refused({ Z0 = 1 }, "a list of words")
    local endless = {}
    for i = 1, 1000 do endless[i] = endless end
    refused(endless, "item 1", "not a table")
  end)
end)
