-- Wide circuits against Qiskit Aer's matrix product states.

local json = require "qdp.json"
local qdp = require "qdp"
local support = require "support"

local CASES = json.decode(support.read(support.data("golden/wide.json"))).cases

support.each_device("the golden wide circuits", function(device)
  for dtype, bound in pairs { complex64 = 2e-5, complex128 = 1e-9 } do
    for _, case in ipairs(CASES) do
      it(("%s in %s #paths"):format(case.name, dtype), function()
        local spec, how = { device = device, dtype = dtype }, { method = "chain" }
        for key, value in pairs(case.spec) do spec[key] = value end
        local encoder = qdp.encoder(spec)
        support.assert_close(case.gram, encoder:gram(case.input, nil, how), bound)
        support.assert_close(case.bloch, encoder:bloch(case.input, how), bound)
        support.assert_close(case.expectation, encoder:expectation(case.input, case.words, how), bound)
      end)
    end
  end
end)

support.other_paths("the golden wide circuits on other hardware", "chain/golden_spec.lua", 2 * #CASES)
