-- A text file as people save it reads like a clean one, and says what was guessed.

local qdp = require "qdp"
local settings = require "qdp.settings"
local support = require "support"

local was_quiet = settings.quiet
setup(function() settings.quiet = true end)
teardown(function() settings.quiet = was_quiet end)

local ROWS = { { 1.5, -2, 3.25 }, { 0.5, 6, -7 }, { 9, 10.5, 11 } }
local BODY = "1.5,-2,3.25\n0.5,6,-7\n9,10.5,11\n"
local CLEAN = "a,b,c\n" .. BODY
local LABELLED = "a,b,c,kind\n1.5,-2,3.25,%s\n0.5,6,-7,%s\n9,10.5,11,%s\n"

local function replaced(text, pattern, by) return (text:gsub(pattern, by)) end

local function utf16(text, unit)
  return replaced(text, ".", function(c) return replaced(unit, "_", c) end)
end

local function german(text) return replaced(text, "[,.]", { [","] = ";", ["."] = "," }) end

-- Each case is { title, text, options }, and may set `rows` (else ROWS), `labels`, `columns`, and
-- `note`: a part of what must be said. Without `note`, nothing may be said.
local function check(cases)
  for _, case in ipairs(cases) do
    it(case[1], function()
      local source = qdp.open(support.write(support.folder() .. "/t.csv", case[2]), case[3])
      local notes = source.notes or ""
      assert(case.note and notes:find(case.note, 1, true) or not case.note and notes == "", "notes: " .. notes)
      if case.columns then assert.same(case.columns, source.columns) end
      local rows, labels = {}, {}
      for chunk, chunk_labels in source:chunks(2) do
        for i, row in ipairs(chunk:totable()) do
          rows[#rows + 1], labels[#rows + 1] = row, chunk_labels and chunk_labels[i]
        end
      end
      assert.same(case.rows or ROWS, rows)
      assert.same(case.labels or {}, labels)
    end)
  end
end

describe("CSV bytes and lines", function()
  check {
    { "a clean file", CLEAN, columns = { "a", "b", "c" } },
    { "a UTF-8 byte order mark", "\239\187\191" .. CLEAN, columns = { "a", "b", "c" } },
    { "a byte order mark before the first number", "\239\187\191" .. BODY },
    { "little-endian UTF-16", "\255\254" .. utf16(CLEAN, "_\0") },
    { "big-endian UTF-16", "\254\255" .. utf16(CLEAN, "\0_") },
    { "UTF-16 without a mark", utf16(CLEAN, "_\0") },
    { "a surrogate pair", "\255\254" .. utf16("x,y\n1,", "_\0") .. "\61\216\0\222", { label = "y" },
      rows = { { 1 } }, labels = { "😀" } },
    { "Latin-1", "a,b,c,Gr\246\223e\n1.5,-2,3.25,\233t\233\n0.5,6,-7,\128\n9,10.5,11,x\n", { label = "Größe" },
      labels = { "été", "€", "x" }, note = "Latin-1" },
    { "CRLF", replaced(CLEAN, "\n", "\r\n") },
    { "CR", replaced(CLEAN, "\n", "\r") },
    { "mixed line ends, and none at the end", "a,b,c\r1.5,-2,3.25\n0.5,6,-7\r\n9,10.5,11" },
    { "blank lines anywhere", "\n \n" .. replaced(CLEAN, "\n", "\n\t \n\n") },
    { "comments anywhere", '# it is 5" long\n' .. replaced(CLEAN, "\n", '\n# "1,2,3\n#4,5,6\n') },
    { "a Markdown fence", "```csv\n" .. CLEAN .. "```\n" },
    { "bare delimiters at the end", CLEAN .. ",,\n,,\n", { missing = 0 } },
    { "bare delimiters between rows", replaced(CLEAN, "\n9", "\n,,\n9"), note = "above line 5" },
    { "bare delimiters between rows, to be filled", "a,b\n1,2\n,\n,\n,\n3,4\n", { missing = 7 },
      rows = { { 1, 2 }, { 7, 7 }, { 7, 7 }, { 7, 7 }, { 3, 4 } } },
    { "a quoted nothing in a single column", 'a\n1\n""\n\n2\n', { missing = 7 }, rows = { { 1 }, { 7 }, { 2 } } },
  }
end)

describe("CSV delimiters and numbers", function()
  check {
    { "semicolons", replaced(CLEAN, ",", ";") },
    { "tabs", replaced(CLEAN, ",", "\t") },
    { "bars", replaced(CLEAN, ",", "|") },
    { "aligned columns", "    a     b\tc\n  1.5    -2\t3.25 \n  0.5     6\t-7\n  9    10.5\t11\n" },
    { "spaces round the delimiter", replaced(CLEAN, ",", " , ") },
    { "a delimiter at each line's end", replaced(CLEAN, "\n", ",\n") },
    { "a delimiter at the end of the rows alone", "a,b,c\n" .. replaced(BODY, "\n", ",\n") },
    { "a table that starts at cell B2", ",,,\n" .. replaced(CLEAN, "[^\n]+", ",%0") },
    { "every cell quoted", replaced(CLEAN, "[^,\n]+", '"%0"') },
    { "Excel's line that names the delimiter", "sep=:\n" .. replaced(CLEAN, ",", ":") },
    { "a delimiter that is given", replaced(CLEAN, ",", ":"), { delimiter = ":" } },
    { "a tab given by name", replaced(CLEAN, ",", "\t"), { delimiter = "\\t" } },
    { "an empty cell between tabs", "1\t\t3\n\t5\t6\n7\t8\t\n", { missing = 0 },
      rows = { { 1, 0, 3 }, { 0, 5, 6 }, { 7, 8, 0 } } },
    { "a decimal comma", german(CLEAN), note = "decimal comma" },
    { "a decimal comma with no header", "1,5;2,5\n3,5;4,5\n", rows = { { 1.5, 2.5 }, { 3.5, 4.5 } }, note = "comma" },
    { "a decimal comma between spaces", replaced(german(BODY), ";", " "), note = "decimal comma" },
    { "a decimal comma in quotes", '"1,5",2\n"3,25",4\n', rows = { { 1.5, 2 }, { 3.25, 4 } }, note = "comma" },
    { "a decimal comma in a single column", "x\n1,5\n2,25\n", { decimal = "," }, rows = { { 1.5 }, { 2.25 } } },
    { "what may be one", "1,5\n2,05\n", rows = { { 1, 5 }, { 2, 5 } }, note = 'decimal = ","' },
    { "points between thousands", "1.234,5;2.000\n3;1.000.000\n", rows = { { 1234.5, 2000 }, { 3, 1e6 } },
      note = "thousands" },
    { "commas between thousands", '"1,234.5",2\n"3,000",4\n', rows = { { 1234.5, 2 }, { 3000, 4 } },
      note = "thousands" },
    { "three digits after every mark", "1.234;5\n6;7\n", rows = { { 1.234, 5 }, { 6, 7 } }, note = 'decimal = ","' },
    { "the same with the mark given", "1.234;5\n6;7\n", { decimal = "," }, rows = { { 1234, 5 }, { 6, 7 } } },
    { "other spellings", "a,b,c\n+1.5,−2,.325E1\n5.0D-01,6.,-7e0\n009,10.5\194\160,11\n" },
    { "truth values", "a,b\nTrue,1\nFALSE,0\n", rows = { { 1, 1 }, { 0, 0 } } },
    { "the ends of the range", "a,b,c\n5e-324,1.7976931348623157e308,-inf\n1e-999,1e999,9007199254740993\n",
      rows = { { 5e-324, 1.7976931348623157e308, -math.huge }, { 0, math.huge, 2 ^ 53 } } },
    { "every word for a missing value", "a,b,c\nNA,n/a,NULL\n#N/A,nan,?\n1,,None\n", { missing = -1 },
      rows = { { -1, -1, -1 }, { -1, -1, -1 }, { 1, -1, -1 } } },
  }

  it("may fill a missing value with NaN", function()
    local rows = qdp.load(support.write(support.folder() .. "/t.csv", "a,b\n1,\n2,3\n"), { missing = 0 / 0 })
    support.assert_close_with_nan({ { 1, 0 / 0 }, { 2, 3 } }, rows)
  end)

  it("passes NaN on, for the encoder to judge", function()
    local rows = qdp.load(support.write(support.folder() .. "/t.csv", "1,nan\n2,3\n"))
    support.assert_close_with_nan({ { 1, 0 / 0 }, { 2, 3 } }, rows)
  end)
end)

describe("CSV headers", function()
  local NAMES = { "a", "b", "c" }
  check {
    { "none", BODY },
    { "only a header", "a,b,c\n", rows = {}, columns = NAMES, note = "no rows" },
    { "one row under a header", "a,b\n1,2\n", rows = { { 1, 2 } } },
    { "one row alone", "0,1,2", rows = { { 0, 1, 2 } } },
    { "a first row with no value", "NA,NA,x\n1,2,y\n", { label = 3, missing = 0 }, rows = { { 0, 0 }, { 1, 2 } },
      labels = { "x", "y" } },
    { "a title", "Spring, 2024\n\n" .. CLEAN, columns = NAMES, note = "Spring" },
    { "a title filled with delimiters", "Spring run,,\n" .. CLEAN, columns = NAMES, note = "Spring" },
    { "a title and no header", "Spring run\n" .. BODY, note = "Spring" },
    { "details of the export", "Operator,Kim,\nRows,3,\n,,\n" .. CLEAN, columns = NAMES, note = "2 lines" },
    { "a row of groups above", "size,,mass\n" .. CLEAN, columns = NAMES, note = "size" },
    { "a row of units below", "a,b,c\ncm,cm,kg\n" .. BODY, columns = NAMES, note = "line 2" },
    { "a row of dashes for units", "a,b,c\n-,-,-\n" .. BODY, { missing = 0 }, note = "line 2" },
    { "a comment, as NumPy writes it", "# a,b,c\n" .. BODY, { columns = NAMES } },
    { "a pandas index", ",a,b,c\n7,1.5,-2,3.25\n3,0.5,6,-7\n5,9,10.5,11\n", columns = NAMES, note = "index" },
    { "an index that pandas read back", ",Unnamed: 0,a\nx,0,5\ny,1,6\n", rows = { { 5 }, { 6 } }, note = "index" },
    { "an index over numbered columns", ",0,1\n0,5,6\n1,7,8\n", rows = { { 5, 6 }, { 7, 8 } }, note = "index" },
    { "an index that is asked for", ",a\n7,5\n3,6\n", { columns = { 1, 2 } }, rows = { { 7, 5 }, { 3, 6 } } },
    { "R's row names", '"a" "b"\n"1" 5 6\n"2" 7 8\n', rows = { { 5, 6 }, { 7, 8 } }, note = "index" },
    { "numbered columns over fractions", "0,1,2\n1.5,2.0,3.0\n", rows = { { 1.5, 2, 3 } }, note = "header = false" },
    { "numbered columns and a named one", "0,1,2,y\n5,6,7,1\n", { label = "y" }, rows = { { 5, 6, 7 } },
      labels = { 1 } },
    { "years over fractions", "2019,2020\n1.5,2.5\n", rows = { { 2019, 2020 }, { 1.5, 2.5 } }, note = "header = true" },
    { "numbers as names, when told", "2019,2020\n1.5,2.5\n", { header = true }, rows = { { 1.5, 2.5 } } },
    { "a row that counts up, when told", "0,1,2\n3,4,5\n", { header = false }, rows = { { 0, 1, 2 }, { 3, 4, 5 } } },
    { "lines to skip", "3 3\n4,4,4\n" .. CLEAN, { skip = 2 } },
    { "a first column that counts", "id,x\n1,5\n2,5\n3,5\n4,5\n5,5\n", note = "counts the rows",
      rows = { { 1, 5 }, { 2, 5 }, { 3, 5 }, { 4, 5 }, { 5, 5 } } },
  }
end)

describe("CSV columns and labels", function()
  local kind = { label = "kind" }
  check {
    { "columns by name and number, in the order given", CLEAN, { columns = { "c", 1, -2, "c" } },
      rows = { { 3.25, 1.5, -2, 3.25 }, { -7, 0.5, 6, -7 }, { 11, 9, 10.5, 11 } }, columns = { "c", "a", "b", "c" } },
    { "columns that leave text out", LABELLED:format("x", "", "z"), { columns = { "a", "b", "c" } } },
    { "a label in the middle", "a,y,b\n1,7,2\n3,8,4\n", { label = 2 }, rows = { { 1, 2 }, { 3, 4 } },
      labels = { 7, 8 } },
    { "a name in another case", "Sepal Length,Kind\n1,x\n", { label = "kind", columns = { "sepal_length" } },
      rows = { { 1 } }, labels = { "x" } },
    { "text labels with no header", "1,x\n2,y\n3,x\n", { label = -1 }, rows = { { 1 }, { 2 }, { 3 } },
      labels = { "x", "y", "x" } },
    { "quoted labels", LABELLED:format('"a, ""b"""', '"two\r\nlines"', '5" disk'), kind,
      labels = { 'a, "b"', "two\nlines", '5" disk' } },
    { "real labels", LABELLED:format("1", "-2.5", "1e3"), kind, labels = { 1, -2.5, 1000 } },
    { "numbers among texts, as written", LABELLED:format("1.50", "NA", "x"), kind, labels = { "1.50", "NA", "x" } },
    { "leading zeros", LABELLED:format("007", "7", "070"), kind, labels = { "007", "7", "070" } },
    { "a missing label", LABELLED:format("1", "", "NA"), { label = "kind", missing = -1 }, labels = { 1, -1, -1 } },
    { "labels that start as comments do", "colour,x\n#f00,1\nred,2\n# a remark, really\n#0f0,3\n", { label = 1 },
      rows = { { 1 }, { 2 }, { 3 } }, labels = { "#f00", "red", "#0f0" } },
    { "only such labels", "colour,x\n#f00,1\n#0f0,3\n", { label = 1 }, rows = { { 1 }, { 3 } },
      labels = { "#f00", "#0f0" } },
  }

  for title, text in pairs {
    ["under a header"] = "name\nbig cat\nold dog\nbig cat\n",
    ["with no header"] = "big cat\nold dog\nbig cat\n",
    ["beside an index"] = ",name\n0,big cat\n1,old dog\n2,big cat\n",
  } do
    it("takes labels from a file of their own, " .. title, function()
      local folder = support.folder()
      local source = qdp.open(support.write(folder .. "/x.csv", CLEAN),
        { label = { support.write(folder .. "/y.csv", text) } })
      assert.same({ "big cat", "old dog", "big cat" }, select(2, source:chunks(10)()))
    end)
  end
end)
