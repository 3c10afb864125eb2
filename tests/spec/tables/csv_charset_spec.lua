-- The option `charset`, and what a text file is read as without it.

local qdp = require "qdp"
local settings = require "qdp.settings"
local support = require "support"

local was_quiet = settings.quiet
setup(function() settings.quiet = true end)
teardown(function() settings.quiet = was_quiet end)

local function file_of(bytes) return support.write(support.folder() .. "/t.csv", bytes) end

local function widened(ascii, unit) return (ascii:gsub(".", unit)) end

describe("a CSV file in a named charset", function()
  -- Each case is { charset, a word's bytes, the word, how an ASCII character is written }.
  for _, case in ipairs {
    { "Shift_JIS", "\149\092\131\124", "表ポ" }, -- its second bytes are ASCII's \ and |
    { "KOI8-R", "\205\201\210", "мир" },
    { "ISO-8859-2", "\163\243d\188", "Łódź" },
    { "GB18030", "\214\208\148\057\252\054", "中😀" },
    { "ISO-2022-JP", "\27$B$\"$,\27(B", "あが" }, -- a quote and a comma, while it is shifted
    { "CP1258", "c\226y", "cây" }, -- iconv holds the last letter back, in case an accent follows
    { "UTF-16LE", "\60\4\56\4\64\4", "мир", "%0\0" },
    { "UTF-32BE", "\0\1\246\0", "😀", "\0\0\0%0" },
    { "utf-8", "ψ", "ψ" },
  } do
    local charset, bytes, word, unit = case[1], case[2], case[3], case[4] or "%0"
    it("reads " .. charset, function()
      local path = file_of(widened("x,", unit) .. bytes .. widened("\n1.5,b\n-2,", unit) .. bytes)
      local source = qdp.open(path, { charset = charset, label = word })
      local rows, labels = source:chunks(2)()
      assert.same({ { { 1.5 }, { -2 } }, { "b", word } }, { rows:totable(), labels })
      assert.is_nil(source.notes)
    end)
  end

  it("drops a byte order mark", function()
    for charset, bytes in pairs {
      ["UTF-8"] = "\239\187\191x\n1.5\n",
      ["UTF-16LE"] = "\255\254" .. widened("x\n1.5\n", "%0\0"),
      ["UTF-32"] = "\255\254\0\0" .. widened("x\n1.5\n", "%0\0\0\0"),
    } do
      assert.same({ "x" }, qdp.open(file_of(bytes), { charset = charset }).columns)
    end
  end)

  it("keeps a character and a shift whole wherever a window ends", function()
    local ROWS = 30000
    for charset, bytes in pairs { Shift_JIS = "\130\160\130\170", ["ISO-2022-JP"] = "\27$B$\"$,\27(B" } do
      for padding = 0, 6 do
        local path = file_of("x,y" .. (" "):rep(padding) .. "\n" .. ("1," .. bytes .. "\n"):rep(ROWS))
        local _, labels = qdp.load(path, { charset = charset, label = "y" })
        assert.equal(("あが"):rep(ROWS), table.concat(labels))
      end
    end
  end)

  it("serves a file of labels beside an array", function()
    local folder = support.folder()
    qdp.save(folder .. "/x.npy", { { 1 }, { 2 } })
    support.write(folder .. "/y.csv", "y\n\205\201\210\n\196\193\n")
    local _, labels = qdp.load(folder .. "/x.npy", { label = { folder .. "/y.csv", "y" }, charset = "KOI8-R" })
    assert.same({ "мир", "да" }, labels)
    qdp.save(folder .. "/y.npy", { 7, 8 })
    local rows = file_of("\205\201\210\n1.5\n2.5\n")
    assert.same({ "мир" }, qdp.open(rows, { label = { folder .. "/y.npy" }, charset = "KOI8-R" }).columns)
    support.assert_fails(function() qdp.open(folder .. "/x.npy", { charset = "KOI8-R" }) end,
      "x.npy", "`charset` means nothing")
  end)

  it("refuses an unknown name", function()
    for _, charset in ipairs { "klingon", "" } do
      support.assert_fails(function() qdp.open(file_of "1,2\n", { charset = charset }) end,
        "t.csv", "`charset`", ('"%s"'):format(charset), "iconv -l")
    end
  end)

  it("names the place of bytes that are not in the charset", function()
    local function refused(bytes, ...)
      support.assert_fails(function() qdp.load(file_of(bytes), { charset = "UTF-8", label = "y" }) end,
        "t.csv", "`charset`", "UTF-8", ...)
    end
    refused("x,y\n1,caf\233\n2,b\n", "line 2: byte 10 ")
    refused("x,y\n" .. ("1,a\n"):rep(100000) .. "2,caf\233\n3,b\n", "row 100001 (line 100002): byte 400010 ")
    refused("x,y\n" .. ("1,a\n"):rep(9) .. "2,caf\195", "row 10 (line 11)", "cut short")
  end)
end)

describe("a CSV file with no charset", function()
  local function labels_of(bytes) return (select(2, qdp.load(file_of(bytes), { label = -1 }))) end

  it("reads each cell as UTF-8 or else as Windows-1252, however far down it is", function()
    local labels = labels_of("x,y\n" .. ("1,a\n"):rep(50000) .. "2,ψ\n3,\128\233\n4,\255\254\n")
    assert.same({ "ψ", "€é", "ÿþ" }, { unpack(labels, 50001) })
  end)

  it("reads as Latin-1 the bytes that Windows-1252 lacks", function()
    assert.same({ "\194\129é" }, labels_of "x,y\n1,\129\233\n")
  end)

  it("reads UTF-16 without a mark that does not start with ASCII", function()
    local path = file_of("\45\78" .. widened(",y\n" .. ("1.5,2\n"):rep(9), "%0\0"))
    assert.same({ "中", "y" }, qdp.open(path).columns)
  end)
end)
