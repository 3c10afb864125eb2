local json = require "qdp.json"
local support = require "support"

describe("qdp.json", function()
  it("sorts keys, and writes the shortest numbers", function()
    assert.equal('{"a":[1,0.1,1e+300,-0.0],"b":{"c":null,"d":true},"e":[],"f":{}}',
      json.encode { f = {}, e = json.array {}, b = { d = true, c = json.null }, a = { 1, 0.1, 1e300, -1 / math.huge } })
  end)

  it("indents on request", function()
    assert.equal('{\n  "a": [\n    1,\n    2\n  ],\n  "b": [\n    {}\n  ]\n}',
      json.encode({ a = { 1, 2 }, b = { {} } }, { indent = true }))
  end)

  it("reads back every double exactly", function()
    math.randomseed(1)
    local values = { math.pi, 2 ^ 53 + 2, 2 ^ 64, 5e-324, 1.7976931348623157e308 }
    for i = 1, 500 do values[#values + 1] = (math.random() - 0.5) * 10 ^ (i - 250) end
    assert.same(values, json.decode(json.encode(values)))
  end)

  it("keeps text as text", function()
    local text = 'a "quote", \\, \n, \0 and ψ'
    assert.equal([["a \"quote\", \\, \n, \u0000 and ψ"]], json.encode(text))
    assert.equal(text, json.decode(json.encode(text)))
  end)

  it("shortens each number by itself, and none inside a text", function()
    assert.equal([=[[0.1,0.30000000000000004,1e-07,3,9007199254740994,"\\","0.10000000000000001 \" 1.50",-2.5]]=],
      json.encode { 0.1, 0.1 + 0.2, 1e-7, 3, 2 ^ 53 + 2, "\\", '0.10000000000000001 " 1.50', -2.5 })
  end)

  it("reads text that is not UTF-8 as Windows-1252, as a table's is", function()
    assert.equal('{"clé":["café €","ψ"]}', json.encode { ["cl\233"] = { "caf\233 \128", "ψ" } })
  end)

  it("keeps null and empty lists through a round trip", function()
    assert.equal('{"a":[null,[]],"b":{}}', json.encode(json.decode(' {"b": {}, "a": [null, []]} ')))
  end)

  it("refuses what JSON cannot hold", function()
    local loop = {}
    loop.again = loop
    for value, cause in pairs {
      [{ 0 / 0 }] = "nan", [{ print }] = "a function", [{ 1, x = 2 }] = "must be a string", [loop] = "holds itself",
    } do
      support.assert_fails(function() json.encode(value) end, cause)
    end
  end)

  it("says where a text stops being JSON", function()
    support.assert_fails(function() json.decode('{\n"a": tru}') end, "not JSON", "line 2")
    support.assert_fails(function() json.decode(("["):rep(100000)) end, "depth")
  end)
end)
