-- Weka's ARFF, dense and sparse.

local qdp = require "qdp"
local settings = require "qdp.settings"
local support = require "support"

local was_quiet = settings.quiet
setup(function() settings.quiet = true end)
teardown(function() settings.quiet = was_quiet end)

local HEADER = [[
% Leaves, with a quote that doesn't close
@RELATION 'some leaves'

@ATTRIBUTE 'leaf length' REAL % in cm
@attribute veins	integer [0, 40]
@attribute rank {3, 1, 2}
@attribute class{oak, 'red beech', "o'ak"}
@DATA
]]
local DENSE = HEADER .. "1.5,7,1,oak\n% a remark\n\n2e1 , 0, '3' , 'red beech' % another\n-4\t9\t2\t'o\\'ak',\n"
local ROWS, KINDS = { { 1.5, 7, 1 }, { 20, 0, 3 }, { -4, 9, 2 } }, { "oak", "red beech", "o'ak" }
local CLASS = { label = "class" }

local function file(text, name) return support.write(support.folder() .. "/" .. (name or "t.arff"), text) end

local function read(text, options, name)
  local rows, labels = {}, {}
  for chunk, chunk_labels in qdp.open(file(text, name), options):chunks(2) do
    for i, row in ipairs(chunk:totable()) do
      rows[#rows + 1], labels[#rows + 1] = row, chunk_labels and chunk_labels[i]
    end
  end
  return { rows, labels }
end

describe("an ARFF file", function()
  it("gives its rows, its labels and its columns' names", function()
    assert.same({ ROWS, KINDS }, read(DENSE, CLASS))
    assert.same({ ROWS, KINDS }, read("\239\187\191" .. DENSE:gsub("\n", "\r\n"), CLASS))
    assert.same({ "leaf length", "veins", "rank" }, qdp.open(file(DENSE), CLASS).columns)
    assert.same({ { { 7, 1.5, 7 }, { 0, 20, 0 }, { 9, -4, 9 } }, { 1, 3, 2 } },
      read(DENSE, { label = "rank", columns = { "veins", 1, "veins" } }))
  end)

  it("is known by its first declaration", function()
    assert.same({ ROWS, KINDS }, read(DENSE, CLASS, "t.dat"))
    assert.equal("arff", qdp.open(file(DENSE, "download"), CLASS).format)
  end)

  it("may be sparse, where a nominal attribute that is left out has its first value", function()
    local sparse = HEADER .. "{0 1.5, 1 7, 2 1}\n{0 20,3 'red beech'}\n-4,9,2,\"o'ak\"\n{}\n"
    assert.same({ { ROWS[1], ROWS[2], ROWS[3], { 0, 0, 3 } }, { "oak", "red beech", "o'ak", "oak" } },
      read(sparse, CLASS))
  end)

  it("has strings and dates for labels", function()
    local text = "@relation r\n@attribute x numeric\n@attribute s string\n@attribute d date 'yyyy-MM-dd HH:mm'\n"
      .. "@data\n1,'5%, \\t?','2020-02-03 04:05'\n2,'?',2021\n"
    assert.same({ "5%, \t?", "?" }, read(text, { label = "s", columns = "x" })[2])
    assert.same({ "2020-02-03 04:05", "2021" }, read(text, { label = "d", columns = "x" })[2])
    support.assert_fails(function() read(text, { label = "s" }) end, 'column "d" is text', "date", 'such as "x"')
  end)

  it("has ? for a missing value", function()
    assert.same({ { { 1, -1, -1 } }, { "" } }, read(HEADER .. "1,?,?,?\n", { label = "class", missing = -1 }))
    assert.same({ { { 1 } }, { -1 } }, read(HEADER .. "1,?,?,?\n", { label = "rank", columns = 1, missing = -1 }))
  end)

  it("notes a class that is read as a feature", function()
    local text = "@relation r\n@attribute x real\n@attribute Class {0,1}\n@data\n0.5,1\n"
    assert.same({ { 0.5, 1 } }, read(text)[1])
    assert.matches('label = "Class"', qdp.open(file(text)).notes)
  end)

  it("is known after a long description", function()
    assert.same({ ROWS, KINDS }, read(("% More about leaves.\n"):rep(1000) .. DENSE, CLASS, "download"))
  end)

  it("takes the options that would describe its rows as CSV", function()
    assert.same({ ROWS, KINDS }, read(DENSE, { label = -1, header = false, delimiter = ",", decimal = "." }))
    support.assert_fails(function() read(DENSE, { label = -1, decimal = "," }) end, "`decimal`")
  end)

  it("is plain text to whoever skips its declarations", function()
    assert.same({ { 1, 5 } }, read("@relation r\n@attribute a real\n@attribute b real\n@data\n1,5\n", { skip = 4 })[1])
  end)

  for title, case in pairs {
    ["a missing value"] = { HEADER .. "1,2,3,oak\n1,?,3,oak\n", "row 2 (line 10)", '"veins"', "`missing`" },
    ["a missing label"] = { HEADER .. "1,2,3,?\n", '"class"', "`missing`" },
    ["a short row"] = { HEADER .. "1,2,oak\n", "row 1", "3 values", "declares 4" },
    ["a long row"] = { HEADER .. "1,2,3,red beech\n", "5 values" },
    ["text for a number"] = { HEADER .. "1,two,3,oak\n", '"two" is not a number' },
    ["an open quote"] = { HEADER .. "1,2,3,'oak\n", "quote" },
    ["a weight"] = { HEADER .. "1,2,3,oak,{5}\n", "weights" },
    ["an index past the last"] = { HEADER .. "{4 1}\n", "from 0 to 3" },
    ["an index twice"] = { HEADER .. "{1 1, 1 2}\n", "from 0 to 3" },
    ["an open brace"] = { HEADER .. "{1 1\n", "brace" },
    ["a relational attribute"] = { "@relation r\n@attribute bag relational\n", "line 2", '"bag"', '"relational"' },
    ["no data line"] = { "@relation r\n@attribute x real\n", "no @data" },
    ["no attribute"] = { "@relation r\n@data\n1\n", "no @attribute" },
    ["rows among the declarations"] = { "@relation r\n@attribute x real\n1\n", "line 3" },
  } do
    it("is refused for " .. title, function()
      support.assert_fails(function() read(case[1], CLASS) end, "t.arff", unpack(case, 2))
    end)
  end
end)
