-- Long lists of words, and every bit of a Bloch vector, at each size where a GPU's blocks change their layout.

local qdp = require "qdp"
local support = require "support"
local reference = dofile(support.root .. "/tests/spec/measure/reference.lua")

local close = support.assert_close
local TOLERANCE = { complex64 = 2e-6, complex128 = 1e-12 }

local function random_words(count, qubits, alphabet)
  local words, all_letters = {}, {}
  for i = 1, count do
    local letters, parts = {}, {}
    for _ = 1, i % 7 == 0 and qubits or 2 do
      local at = math.random(#alphabet)
      letters[math.random(0, qubits - 1)] = alphabet:sub(at, at)
    end
    for qubit, letter in pairs(letters) do parts[#parts + 1] = letter .. qubit end
    words[i], all_letters[i] = table.concat(parts, " "), letters
  end
  return words, all_letters
end

support.each_device("readings", function(device)
  for dtype, tolerance in pairs(TOLERANCE) do
    for _, qubits in ipairs { 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 16 } do
      it(("match their definitions on %d qubits, %s"):format(qubits, dtype), function()
        math.randomseed(qubits)
        local rows = qubits < 6 and 259 or qubits < 12 and 19 or 2
        local states, re, im = reference.states(device, rows, qubits, dtype, qubits)
        local on_cpu = states:to("cpu", { dtype = "complex128" })
        for _, alphabet in ipairs { "Z", "XYZ" } do
          local words, letters = random_words(qubits < 14 and 300 or 40, qubits, alphabet)
          local values = qdp.expectation(states, words, { out = reference.poisoned(device, { rows, #words }, dtype) })
          close(qdp.expectation(on_cpu, words), values, tolerance)
          for i = 1, #words, 13 do
            close(reference.expectation(re[rows], im[rows], letters[i]), values:get(rows, i), tolerance)
          end
        end
        close(qdp.bloch(on_cpu), qdp.bloch(states), tolerance)
      end)
    end
  end

  it("give every Bloch vector of a state that takes three passes #large", function()
    local x = qdp.random({ 1, 44 }, { seed = 1, high = 3 })
    for _, order in ipairs { "little", "big" } do
      local encoder = qdp.encoder { encoding = "dense-angle", order = order, device = device }
      close(encoder:bloch(x), qdp.bloch(encoder:encode(x)), 2e-6)
    end
  end)

  it("draw no amplitude that has no weight, at any depth of the tree", function()
    for _, qubits in ipairs { 1, 3, 4, 7, 10, 11, 13 } do
      local state, size = qdp.zeros({ 1, 2 ^ qubits }, { dtype = "complex64" }), 2 ^ qubits
      local first, second = math.floor(size / 3), size - 1
      state:columns(first + 1, first + 1):fill(0.6)
      state:columns(second + 1, second + 1):fill(0.8)
      local counts = { [first] = 0, [second] = 0 }
      for _, index in ipairs((support.values(qdp.sample(state:to(device), 4000, { seed = qubits })))) do
        counts[index] = assert(counts[index], "an impossible draw") + 1
      end
      close(0.36 * 4000, counts[first], 4.5 * math.sqrt(4000 * 0.36 * 0.64))
    end
  end)
end)
