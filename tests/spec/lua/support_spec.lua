local support = require "support"

describe("the specs' own assertions", function()
  local nan = 0 / 0

  it("take NaN for equal to NaN only when asked", function()
    support.assert_fails(function() support.assert_close({ 1, nan }, { 1, nan }, 1) end, "value 2")
    support.assert_close_with_nan({ 1, nan }, { 1, nan })
    support.assert_fails(function() support.assert_close_with_nan({ 1, nan }, { 1, 2 }, 10) end, "value 2")
    support.assert_fails(function() support.assert_close_with_nan({ 1, 2 }, { 1, nan }, 10) end, "value 2")
  end)
end)
