-- First lines, delimiters and columns that could be read in two ways. Each is read right, or is
-- refused with advice that reads it right.

local qdp = require "qdp"
local settings = require "qdp.settings"
local support = require "support"

local was_quiet = settings.quiet
setup(function() settings.quiet = true end)
teardown(function() settings.quiet = was_quiet end)

local ROWS = { { 0.5, 1.25, 2.5 }, { 1.5, 0.75, 2.25 }, { 2.5, 1.75, 0.25 }, { 0.25, 2.75, 1.5 } }
local LAST = { label = -1 }

-- The rows as text, each put into `pattern` with its item of `extras`.
local function body(pattern, extras, delimiter)
  local lines = {}
  for i, row in ipairs(ROWS) do
    lines[i] = pattern:gsub("%u+", { ROW = table.concat(row, delimiter or ","), X = extras and extras[i] }) .. "\n"
  end
  return table.concat(lines)
end

local PLAIN, CLASSES, KINDS = body "ROW", body("ROW,X", { 1, 0, 0, 1 }), body("ROW,X", { "u", "v", "v", "u" })
local SHUFFLED = { 12, 3, 40, 7 }

local function file(text) return support.write(support.folder() .. "/t.csv", text) end
local function rows(text, options) return (qdp.load(file(text), options)):totable() end
local function notes(text, options) return qdp.open(file(text), options).notes or "" end
local function refused(text, options, ...) support.assert_fails(function() rows(text, options) end, "t.csv", ...) end

describe("a header of numbers", function()
  it("is known where pandas has joined the features and the labels", function()
    assert.same(ROWS, rows("0,1,2,0\n" .. CLASSES, LAST))
    assert.same(ROWS, rows("0,0,1,2\n" .. body("X,ROW", { 1, 0, 0, 1 }), { label = 1 }))
    assert.same(ROWS, rows(",0,1,2,0\n" .. body("X,ROW,1", SHUFFLED), LAST))
    assert.matches("header = false", notes("0,1,2,0\n" .. CLASSES, LAST))
  end)

  for title, case in pairs {
    ["wavelengths beside a name"] = { "400,500,700,sort\n" .. KINDS, LAST },
    ["wavelengths beside a number"] = { "400,500,700,0\n" .. CLASSES, LAST },
    ["falling wavenumbers with fractions"] = { "900.5,850.25,700.5\n" .. PLAIN, {} },
    ["names that count from 1"] = { "1,2,3\n" .. PLAIN, {} },
  } do
    it("needs `header` for " .. title, function()
      refused(case[1], case[2], "header = true or header = false")
      assert.same(ROWS, rows(case[1], { label = case[2].label, header = true }))
      assert.equal(5, #rows(case[1], { label = case[2].label, header = false }))
    end)
  end

  it("needs `header` over two features, or over many integers", function()
    refused("0,1,0\n0.5,1.5,1\n2.5,0.5,0\n1.5,1.5,1\n", LAST, "header = true")
    refused("0,1,2,3,4,5,6,0\n" .. ("0,9,4,4,0,1,3,7\n"):rep(3), LAST, "header = true")
  end)

  it("is not seen in the round numbers that a simulation starts from", function()
    for first, state in pairs {
      ["0,1,0"] = function(t) return { t * 10, math.cos(t), math.sin(t) } end,
      ["0,1,2,0"] = function(t) return { t, math.exp(t), 2 * math.exp(t), math.sin(t) } end,
      ["1,2,3"] = function(t) return { math.exp(-t), 2 * math.exp(-t), 3 * math.exp(-t) } end,
      ["0,900,950"] = function(t) return { t * 10, t, 2 * t } end,
    } do
      local text = first .. "\n"
      for step = 1, 4 do
        text = text .. table.concat(state(step / 10), ",") .. "\n"
      end
      assert.equal(first, table.concat(rows(text)[1], ","))
      assert.matches("header = true", notes(text))
    end
  end)

  it("is known by a long count, also over a column of ids", function()
    local text = "0,1,2,3,4,5,0\n"
    for id = 1, 5 do
      text = text .. id .. ",0.5,1.5,2.5,0.5,1.5,1\n"
    end
    refused(text, LAST, "header = true")
  end)

  it("is not seen in an ordinary first row", function()
    assert.same({ 90.5, 95.25, 1 }, rows("90.5,95.25,1\n" .. PLAIN)[1])
    assert.equal(5, #rows("0,0,0\n" .. PLAIN))
    assert.equal(5, #rows("0,1,0\n" .. PLAIN))
    assert.equal(5, #rows("1,3,2,0\n" .. CLASSES, LAST))
    assert.equal(5, #rows("400,500,700,u\n" .. KINDS, LAST))
    for _, first in ipairs { "0,1,2,0", "0,0,0,0", "1,2,3,4", "0,255,0,0" } do
      local text = first .. "\n3,0,1,1\n2,2,0,0\n0,4,3,1\n"
      assert.equal(4, #rows(text))
      assert.equal("", notes(text))
    end
  end)
end)

describe("a first line that does not fit the table", function()
  it("is refused with the `skip` that passes over it", function()
    for _, line in ipairs { "4,small\n", "4,3\n" } do
      refused(line .. CLASSES, LAST, "skip = 1")
      assert.same(ROWS, rows(line .. CLASSES, { label = -1, skip = 1 }))
    end
  end)

  it("costs no row with header = true", function()
    for _, line in ipairs { "4,small\n", "4,3\n", "Readings\n", "Readings\n\n" } do
      assert.same(ROWS, rows(line .. CLASSES, { label = -1, header = true }))
    end
    assert.same(ROWS, rows("some readings\n" .. body("ROW", nil, " "), { header = true }))
    local integers = "2,small\n5,6,7\n8,9,4\n"
    refused(integers, { header = true }, "skip = 1 and header = false")
    assert.same({ { 5, 6, 7 }, { 8, 9, 4 } }, rows(integers, { skip = 1, header = false }))
  end)

  it("may be a title over a header of numbers", function()
    assert.same(ROWS, rows("Readings\n2019,2020,2022\n" .. PLAIN, { header = true }))
  end)

  it("is a header where it lacks only a name for the row numbers", function()
    local text = "u,v,w\n" .. body("X,ROW", SHUFFLED)
    assert.same(ROWS, rows(text))
    assert.same({ "u", "v", "w" }, qdp.open(file(text)).columns)
    assert.same(ROWS, rows("u v w\n" .. body("X ROW", { 1, 2, 3, 4 }, " ")))
  end)

  it("is a title over steps or years, though it has a word for each other column", function()
    for _, steps in ipairs { { 0, 1, 2, 3 }, { 1990, 1995, 2000, 2005 } } do
      local text = "Results of today\n" .. body("X ROW", steps, " ")
      assert.same({ steps[1], 0.5, 1.25, 2.5 }, rows(text)[1])
      assert.same(ROWS, rows(text, { header = true }))
    end
    assert.same(ROWS, rows("    u     v    w\n" .. body("X  ROW", { 0, 1, 2, 3 }, "  ")))
  end)

  it("needs `header` where the first column may be a feature", function()
    local spaced, labelled = "u v w\n" .. body("X ROW", SHUFFLED, " "), "u,v,w,k\n" .. body("X,ROW,1", SHUFFLED)
    refused(spaced, {}, "header = true")
    assert.same(ROWS, rows(spaced, { header = true }))
    refused(labelled, LAST, "header = true")
    assert.same(ROWS, rows(labelled, { label = -1, header = true }))
    assert.same(ROWS, rows(labelled, { label = "k" }))
    refused("u,v,w\n" .. CLASSES, LAST, "3 names", "skip = 1")
  end)
end)

describe("spaces and tabs", function()
  it("do not split a cell that packs several numbers", function()
    for _, delimiter in ipairs { ",", ";", "\t" } do
      refused((("digit,image\n1,10 20 30\n7,40 50 60\n"):gsub(",", delimiter)), {}, '"image"', "several numbers")
    end
    refused("digit,image,use\n1,10 20 30 5 5,a\n7,40 50 60 5 5,b\n", { label = 1 }, '"image"')
    refused("1,10 20 30\n7,40 50 60\n", {}, "column 2", 'decimal = ","')
  end)

  it("still split numbers with a decimal comma", function()
    local expected = { { 1.5, 20, 30 }, { 7.25, 50, 60 } }
    assert.same(expected, rows("1,5 20 30\n7,25 50 60\n", { decimal = "," }))
    assert.same(expected, rows("t u v\n1,5 20 30\n7,25 50 60\n"))
  end)

  it("may be doubled to line columns up", function()
    local tabbed = body("ROW", nil, "\t")
    assert.same(ROWS, rows((tabbed:gsub("0.75\t", "0.75\t\t"))))
    assert.same(ROWS, rows("u\tv\tw\n" .. tabbed:gsub("\t", "\t\t")))
    local late = tabbed:rep(300) .. "1\t\t2\t3\n"
    refused(late, {}, "row 1201", 'delimiter = "space"')
    assert.same({ 1, 2, 3 }, rows(late, { delimiter = "space" })[1201])
  end)
end)

describe("a column", function()
  it("that pandas called unnamed is left out if it is empty", function()
    assert.same(ROWS, rows("u,v,w,Unnamed: 3\n" .. body "ROW,"))
    assert.same(ROWS, rows("u,v,w,k,Unnamed: 4\n" .. body "ROW,1,", LAST))
    assert.equal(4, #rows("u,v,w,Unnamed: 3\n" .. CLASSES)[1])
  end)

  it("that is named like a label stays a feature, with a note", function()
    for _, name in ipairs { "label", "Class", "TARGET", "y" } do
      local text = "u,v,w," .. name .. "\n" .. CLASSES
      assert.equal(4, #rows(text)[1])
      assert.matches('label = "' .. name .. '"', notes(text))
      assert.equal("", notes(text, { label = name }))
      assert.equal("", notes(text, { label = "u" }))
      assert.equal("", notes(text, { columns = { "u", name } }))
      assert.equal("", notes(text, { label = { support.write(support.folder() .. "/y.csv", "y\n1\n2\n3\n4\n") } }))
    end
  end)

  it("that is named y is a coordinate beside x and z, and gives way to a longer name", function()
    assert.equal("", notes("X,Y,Z,mass\n" .. CLASSES))
    assert.matches('label = "class"', notes("class,u,v,y\n" .. CLASSES))
  end)

  -- A search through all the names for each one would take a quarter of an hour here.
  it("is found by name among 300,000", function()
    local names, reversed, count = {}, {}, 300000
    for i = 1, count do names[i], reversed[count + 1 - i] = "c_" .. i, i % 2 == 0 and "c_" .. i or "C" .. i end
    local row = qdp.load(file(table.concat(names, ",") .. "\n7" .. (",1"):rep(count - 1)), { columns = reversed })
    assert.same({ 1, 7 }, { row:get(1, 1), row:get(1, count) })
  end)

  it("is found by its exact name before a similar one", function()
    assert.same({ { 2, 1 } }, rows("a_b,AB,c\n1,2,3\n", { columns = { "AB", "a_b" } }))
    refused("a_b,c,AB\n1,2,3\n", { columns = { "ab" } }, "columns 1 and 3")
  end)
end)
