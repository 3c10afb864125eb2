-- The chain engine against the dense one, on seeded random local circuits.

local local_circuit = require "support.local_circuits"
local qdp = require "qdp"
local recipe_of = require("qdp.encoder").recipe
local seeded = require "support.random"
local support = require "support"

local CHAIN, STATES = { method = "chain" }, { method = "states" }

local function random_words(random, qubits)
  local words = { "I" }
  for i = 2, 9 do
    local letters = {}
    for k, qubit in ipairs { unpack(seeded.shuffled(seeded.range(qubits), random), 1, math.min(random(4), qubits)) } do
      letters[k] = ({ "X", "Y", "Z" })[random(3)] .. qubit
    end
    words[i] = table.concat(letters, " ")
  end
  return words
end

-- The rows are close together, since distant ones would have overlaps of about 0.
local function nearby_rows(random, count)
  local rows = seeded.rows(random, count)
  for row = count, 2, -1 do
    for i, value in ipairs(rows[row]) do rows[row][i] = rows[1][i] + 0.03 * value end
  end
  return rows
end

local function check(device, seed, qubits, how, count)
  local random = seeded.generator(seed)
  local body, bits = local_circuit(random, qubits, how)
  local function circuit(c, x, _, w)
    local values = { x[1], x[2], x[3], x[4], w[1], w[2] }
    for qubit = 0, seed % 4 > 0 and qubits - 1 or -1 do c:ry(qubit, values[qubit % 6 + 1] + qubit) end
    body(c, values)
  end
  local function encoder_in(dtype)
    local order = seed % 2 == 0 and "big" or "little"
    return qdp.encoder {
      encoding = circuit, qubits = qubits, weights = { 0.7, -1.9 }, order = order, device = device, dtype = dtype,
    }
  end
  local rows, words = nearby_rows(random, count or 3), random_words(random, qubits)
  local some = { unpack(seeded.shuffled(seeded.range(qubits), random), 1, math.min(seed % 6, qubits)) }
  local function results(encoder, method)
    return {
      encoder:gram(rows, nil, method), encoder:bloch(rows, method), encoder:expectation(rows, words, method),
      encoder:probabilities(rows, some, method),
    }
  end
  local exact = encoder_in("complex128")
  local expected = results(exact, STATES)
  local ok, problem = pcall(function()
    for dtype, bound in pairs { complex64 = 3e-6, complex128 = 1e-12 } do
      local found = results(dtype == "complex128" and exact or encoder_in(dtype), CHAIN)
      for i, result in ipairs(found) do support.assert_close(expected[i], result, bound) end
    end
    local bond = recipe_of(exact):config().bond
    assert.is_true(not bond or bond.bits <= bits, "the bond is above the product of the ranks")
  end)
  assert.is_true(ok, ("seed %d, %s, %d qubits: %s"):format(seed, how.mix, qubits, problem))
end

support.each_device("random local circuits on the chain", function(device)
  for _, mix in ipairs { "all", "clifford", "classical", "pauli", "real", "reversible" } do
    it("agree with the dense engine on few qubits, with the gates of " .. mix, function()
      for seed = 1, 60 do
        check(device, seed, 2 + seed % 7,
          { mix = mix, tries = 4 + seed % 50, reach = 2 + seed % 4, ring = seed % 5 == 0, bits = 1 + seed % 6 })
      end
    end)
  end

  it("agree with it at every size of vector, in tiles that are not full #paths", function()
    for seed = 1, 12 do
      check(device, seed, 7, { mix = "all", tries = 50, reach = 2 + seed % 2, bits = 1 + seed % 6 }, 37)
    end
  end)

  it("agree with it from 9 to 20 qubits, in both orders #large", function()
    for seed = 18, 41 do
      local qubits = math.floor(seed / 2)
      check(device, seed, qubits,
        { mix = "all", tries = 9 * qubits, reach = 2 + seed % 3, ring = seed % 5 == 0, bits = 6 })
    end
  end)
end)

support.other_paths("random local circuits on other hardware", "chain/random_spec.lua", 1)
