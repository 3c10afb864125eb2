-- Bytes become the same text wherever they enter, and reach the terminal as harmless text.

local json = require "qdp.json"
local plot = require "qdp.plot"
local qdp = require "qdp"
local support = require "support"
local terminal = require "qdp.display.terminal"
local yaml = require "qdp.yaml"

---Writes a .npy file of one string for each item, padded to `item_bytes`.
local function npy_of_strings(path, descr, item_bytes, items)
  local header = ("{'descr': '%s', 'fortran_order': False, 'shape': (%d,), }"):format(descr, #items)
  local parts = { "\147NUMPY\1\0\118\0" .. header .. (" "):rep(117 - #header) .. "\n" }
  for i, item in ipairs(items) do parts[i + 1] = item .. ("\0"):rep(item_bytes - #item) end
  return support.write(path, table.concat(parts))
end

local function labels_in(path)
  local rows = support.write(support.folder() .. "/rows.csv", "1.5\n2.5\n")
  return (select(2, qdp.load(rows, { label = { path } })))
end

describe("text that is not UTF-8", function()
  local BYTES, TEXT = "\128 caf\233\146s", "€ café’s"

  it("is Windows-1252 in YAML, JSON, NumPy's byte strings and the terminal", function()
    local folder = support.folder()
    assert.equal(TEXT, yaml.read(support.write(folder .. "/a.yaml", "name: " .. BYTES)).values.name.text)
    assert.equal(TEXT, json.decode(json.encode(BYTES)))
    assert.same({ TEXT, "ψ" }, labels_in(npy_of_strings(folder .. "/y.npy", "|S9", 9, { BYTES, "ψ" })))
    assert.equal(TEXT, terminal.printable(BYTES))
  end)

  it("is Windows-1252 in a plot's title", function()
    local path = support.folder() .. "/plot.svg"
    plot.show({ 1 }, { title = "\27[2J\255", output = path })
    assert.matches("> [2Jÿ</text>", support.read(path), 1, true)
  end)

  it("is refused in NumPy's Unicode strings, with its row", function()
    local path = npy_of_strings(support.folder() .. "/y.npy", "<U2", 8, { "\0\246\1\0", "\0\216\0\0" })
    support.assert_fails(function() labels_in(path) end, "y.npy", "row 2", "no Unicode character")
  end)

  it("is refused in YAML where it is no character of Windows-1252 either", function()
    local path = support.write(support.folder() .. "/a.yaml", "a: 1\n# M\129ller\n")
    support.assert_fails(function() yaml.read(path) end, "a.yaml:2:", "save the file as UTF-8")
  end)

  it("is refused in a YAML file that is marked as UTF-16, with its line", function()
    local path = support.write(support.folder() .. "/a.yaml", "\255\254a\0:\0\n\0\0\220b\0")
    support.assert_fails(function() yaml.read(path) end, "a.yaml:2:", "UTF-16")
  end)
end)

describe("a file's text", function()
  local CONTROLS = "a\27[2J\194\155\127b"

  it("loses its control characters in a message, and is cut between two characters", function()
    local path = support.folder() .. "/t.csv"
    for cell, shown in pairs { [CONTROLS] = '"a?[2J??b"', [("€"):rep(40)] = '"' .. ("€"):rep(21) .. '..."' } do
      support.write(path, "x,y\n1.5,2\n2.5,3\n3.5," .. cell .. "\n")
      support.assert_fails(function() qdp.load(path) end, shown .. " is not a number")
    end
  end)

  it("loses its control characters in qdp inspect", function()
    local path = support.write(support.folder() .. "/t.csv", CONTROLS .. ",y\n1.5,2\n")
    assert.matches("columns   a [2J  b, y\n", support.qdp({ "inspect", path }).stdout, 1, true)
    local as_json = support.qdp({ "inspect", path, "--json" }).stdout
    assert.matches([["a\u001B[2J\u009B\u007Fb"]], as_json, 1, true)
    assert.equal(CONTROLS, json.decode(as_json).columns[1])
  end)
end)
