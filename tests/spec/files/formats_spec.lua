-- The files of tests/data/arrays, which the formats' own libraries wrote.

local qdp = require "qdp"
local settings = require "qdp.settings"
local support = require "support"

local fails = support.assert_fails

local MATRIX = { { 1.5, -2, 3.25, 4 }, { 0.5, 6, -7, 8.75 }, { 9, 10.5, 11, -12 } }
local WHOLE = { { 6, 8, 13, 16 }, { 2, 24, 28, 35 }, { 36, 42, 44, 48 } }
local NAMES = { "cat", "Käfer", "=1+1" }

local function file(name)
  return support.data("arrays/" .. name)
end

local function map(matrix, change)
  local changed = {}
  for i, row in ipairs(matrix) do
    changed[i] = {}
    for j, value in ipairs(row) do changed[i][j] = change(value) end
  end
  return changed
end

local function negated(value) return -value end

local was_quiet = settings.quiet
setup(function() settings.quiet = true end)
teardown(function() settings.quiet = was_quiet end)

local FILES = {
  { "fortran-3d.npy", "float32", MATRIX },
  { "stored.npz", "float64", MATRIX, key = "x" },
  { "deflated.npz", "float64", MATRIX, key = "x" },
  { "two.safetensors", "float64", MATRIX, key = "x" },
  { "old-layout.pt", "float64", MATRIX, key = 0 },
  { "nested.pt", "float32", MATRIX, key = "model.weight" },
  { "uint16.pt", "uint16", WHOLE },
  { "negated.pt", "float64", MATRIX },
  { "float32.idx", "float32", MATRIX },
  { "int16.idx", "int16", WHOLE },
  { "content.pb", "float64", MATRIX },
  { "float-list.pb", "float32", MATRIX },
  { "half-list.pb", "float16", MATRIX },
  { "negative-int-list.pb", "int16", map(WHOLE, negated) },
  { "complex-list.pb", "complex128", MATRIX, imag = map(MATRIX, negated) },
  { "constant.pb", "float32", map(MATRIX, function() return 2.5 end) },
  { "serialized-bool.pb", "bool", map(MATRIX, function() return 1 end) },
}
for dtype in ("int8 int32 int64 uint8 uint16 uint32 uint64 bfloat16 complex64"):gmatch("%S+") do
  FILES[#FILES + 1] = { "serialized-" .. dtype .. ".pb", dtype, WHOLE }
end

describe("an array file", function()
  for _, case in ipairs(FILES) do
    local name, dtype, values = unpack(case)

    it(name .. " gives its values, whole and row by row", function()
      local data = qdp.load(file(name), { key = case.key })
      assert.equal(dtype, data.dtype)
      support.assert_close(values, data:astype("complex128"), 0, case.imag)
      local rows = {}
      for row in qdp.open(file(name), { key = case.key }):chunks(1) do rows[#rows + 1] = row end
      support.assert_close(data:astype("complex128"), qdp.concat(rows):astype("complex128"))
    end)

    it(name .. " is refused wherever it is cut short", function()
      local whole, cut = support.read(file(name)), support.folder() .. "/" .. name
      for size = 0, #whole - 1, #whole > 200 and 7 or 1 do
        os.remove(cut)
        support.write(cut, whole:sub(1, size))
        fails(function() qdp.load(cut, { key = case.key }) end, name)
      end
    end)
  end

  it("is known by its first bytes, whatever its name", function()
    local folder = support.folder()
    for name, format in pairs {
      ["fortran-3d.npy"] = "npy", ["stored.npz"] = "npz", ["two.safetensors"] = "safetensors", ["int16.idx"] = "idx",
      ["uint16.pt"] = "torch", ["old-layout.pt"] = "torch", ["version-1.dlpack"] = "dlpack",
    } do
      for _, other in ipairs { "data.bin", "data.npy", "data.pt" } do
        local path = support.write(folder .. "/" .. other, support.read(file(name)))
        assert.equal(format, qdp.inspect(path).format)
      end
    end
  end)

  it("is read gzipped, and from standard input", function()
    local folder = support.folder()
    support.write(folder .. "/show.lua", [[
      local data = require("qdp").load(arg[1], { key = arg[3], format = arg[2] })
      print(require("qdp.json").encode((data:reshape { 3, 4 }:totable())))]])
    for name, options in pairs { ["fortran-3d.npy"] = "npy", ["deflated.npz"] = "npz x", ["float-list.pb"] = "pb" } do
      local qdp_run = support.quote(support.program) .. " run show.lua "
      local result = support.shell(("gzip <%s >packed && %s packed %s && gzip -d <packed | %s - %s")
        :format(support.quote(file(name)), qdp_run, options, qdp_run, options), { cwd = folder })
      assert.equal(("[[1.5,-2,3.25,4],[0.5,6,-7,8.75],[9,10.5,11,-12]]\n"):rep(2), result.stdout, result.stderr)
    end
  end)

  it("is refused with the cause where it holds no numbers, or is something else", function()
    fails(function() qdp.load(file("names.npy")) end, "names.npy", "text", "labels")
    fails(function() qdp.load(file("strings.pb")) end, "strings.pb", "not a number")
    fails(function() qdp.load(file("content.pb"), { format = "npy" }) end, "not a .npy file")
    fails(function() qdp.load(file("absent.npy")) end, "absent.npy", "No such file")
    fails(function() qdp.load(support.write(support.folder() .. "/x.npy", "")) end, "x.npy", "empty")
    fails(function() qdp.load(support.write(support.folder() .. "/x.zst", "\40\181\47\253\0\0")) end, "zstd")
  end)

  it("is named for what it is where qdp does not read its kind", function()
    for name, case in pairs {
      ["x.h5"] = { "\137HDF\r\n\26\n\0\0", "HDF5" },
      ["x.mat"] = { "MATLAB 5.0 MAT-file, Platform: posix\0\0", "MATLAB" },
      ["x.mtx"] = { "%%MatrixMarket matrix coordinate real general\n2 2 1\n1 1 0.5\n", "Matrix Market" },
      ["x.json"] = { '{"a":{"0":1.5,"1":2.5}}', "JSON" },
      ["x.txt"] = { "[[1. 2.]\n [3. 4.]]", "printed array" },
      ["x.csv"] = { "<!DOCTYPE html>\n<html></html>\n", "web page" },
      ["x.npy"] = { "version https://git-lfs.github.com/spec/v1\nsize 9\n", "git lfs pull" },
    } do
      fails(function() qdp.load(support.write(support.folder() .. "/" .. name, case[1])) end, name, case[2])
    end
  end)

  it("is no JSON for a safetensors header whose length reads as brackets", function()
    local header = '{"x":{"dtype":"U8","shape":[1],"data_offsets":[0,1]}}'
    local text = "[[\0\0\0\0\0\0" .. header .. (" "):rep(0x5b5b - #header) .. "\7"
    assert.same({ 7 }, qdp.load(support.write(support.folder() .. "/x.safetensors", text)):totable())
  end)

  it("is refused when more follows the array", function()
    local twice = support.write(support.folder() .. "/twice.npy", support.read(file("fortran-3d.npy")):rep(2))
    fails(function() qdp.load(twice) end, "twice.npy", "longer than its header says")
  end)

  it("refuses options that mean nothing for it", function()
    fails(function() qdp.open(file("int16.idx"), { key = "x" }) end, "`key`", "idx")
    fails(function() qdp.open(file("int16.idx"), { header = true }) end, "`header`", "idx")
    fails(function() qdp.open(file("int16.idx"), { format = "hdf5" }) end, "hdf5", "npy, dlpack")
    fails(function() qdp.open(file("int16.idx"), { colums = { 1 } }) end, 'did you mean "columns"')
    fails(function() qdp.open(file("int16.idx"), { missing = "zero" }) end, '"error" or a number')
  end)
end)

describe("an archive", function()
  it("needs no key for the one array beside the labels", function()
    for name, labels in pairs { ["deflated.npz"] = "y", ["two.safetensors"] = "y", ["old-layout.pt"] = "1" } do
      local data, found = qdp.load(file(name), { label = labels })
      assert.same(MATRIX, data:totable())
      assert.same({ 7, 8, 9 }, found)
    end
    assert.same(NAMES, (select(2, qdp.load(file("stored.npz"), { label = "names" }))))
  end)

  it("takes a numbered label for a tuple's item, beside a numbered key", function()
    local data, found = qdp.load(file("old-layout.pt"), { key = 0, label = 1 })
    assert.same({ MATRIX, { 7, 8, 9 } }, { data:totable(), found })
    assert.same({ 4, 8.75, -12 }, (select(2, qdp.load(file("old-layout.pt"), { key = 0, label = -1 }))))
  end)

  it("lists its arrays for a key that it lacks", function()
    fails(function() qdp.open(file("nested.pt"), { key = "weight" }) end, "no array 'weight'", "model.weight and y")
    fails(function() qdp.open(file("nested.pt"), { label = "z" }) end, "no array 'z'")
  end)

  it("is refused when a byte of a member has changed", function()
    local bytes = support.read(file("stored.npz")):gsub("(%z%z%z%z%z%z)\24\64", "%1\25\64") -- 6 to 6.25
    local path = support.write(support.folder() .. "/changed.npz", bytes)
    fails(function() qdp.load(path, { key = "x" }) end, "changed.npz", "checksum")
    fails(function() qdp.inspect(path, { verify = true }) end, "changed.npz", "'x'", "checksum")
  end)
end)

describe("the options for an array", function()
  local path = file("fortran-3d.npy")

  it("pick columns of the flattened row, in the order given", function()
    assert.same({ { 4, 1.5, -2 }, { 8.75, 0.5, 6 }, { -12, 9, 10.5 } },
      qdp.load(path, { columns = { -1, 1, 2 } }):totable())
  end)

  it("take the label out of the features", function()
    local data, labels = qdp.load(path, { label = 2 })
    assert.same({ { 1.5, 3.25, 4 }, { 0.5, -7, 8.75 }, { 9, 11, -12 } }, data:totable())
    assert.same({ -2, 6, 10.5 }, labels)
  end)

  it("refuse a column that is not there", function()
    fails(function() qdp.open(path, { columns = { 5 } }) end, "no column 5", "has 4")
    fails(function() qdp.open(path, { label = -5 }) end, "no column -5")
    fails(function() qdp.open(path, { columns = { 0 } }) end, "count from 1")
    fails(function() qdp.open(path, { columns = {} }) end, "no column")
    fails(function() qdp.open(path, { label = "kind" }) end, "no names", "kind")
    fails(function() qdp.open(path, { label = 1, columns = { 1, 2 } }) end, "column 1 is both")
  end)

  it("fill in for NaN only when asked", function()
    local gaps = support.folder() .. "/gaps.npy"
    qdp.save(gaps, qdp.buffer({ { 1, 0 / 0 }, { 0 / 0, 4 } }, { dtype = "float16" }))
    assert.same({ { 1, -1 }, { -1, 4 } }, qdp.load(gaps, { missing = -1 }):totable())
    assert.same({ { 7 }, { 4 } }, qdp.load(gaps, { missing = 7, columns = { 2 } }):totable())
    support.assert_close_with_nan({ { 1, 0 / 0 }, { 0 / 0, 4 } }, qdp.load(gaps, { missing = "error" }))
  end)
end)

describe("labels from another file", function()
  local function labels(label, features)
    return (select(2, qdp.load(features or file("int16.idx"), { label = label })))
  end

  it("come from an array, an archive or a table", function()
    assert.same({ 7, 8, 9 }, labels { file("labels-idx1-ubyte") })
    assert.same(NAMES, labels { path = file("names.npy") })
    assert.same({ 7, 8, 9 }, labels { file("nested.pt"), "y" })
    assert.same({ 16, 35, 48 }, labels { path = file("uint16.pt"), key = -1 })
    local csv = support.write(support.folder() .. "/y.csv", "id,kind\n1,a\n2,b\n3,a\n")
    assert.same({ "a", "b", "a" }, labels { csv, "kind" })
    assert.same({ 7, 8, 9 }, labels({ file("labels-idx1-ubyte") }, support.data("files/plain.csv.gz")))
  end)

  it("stay with their rows under a shuffle", function()
    local rows = { cat = 1, ["Käfer"] = 2, ["=1+1"] = 3 }
    local spec = { encoding = "amplitude", device = "cpu" }
    for _, features in ipairs { file("fortran-3d.npy"), file("float-list.pb"), file("float32.idx") } do
      local source, orders = qdp.open(features, { label = { file("names.npy") } }), {}
      for seed = 1, 6 do
        for states, batch in qdp.batches { source = source, encoder = spec, batch = 3, shuffle = seed } do
          orders[table.concat(batch.labels)] = true
          for i, label in ipairs(batch.labels) do
            support.assert_close(qdp.encode(MATRIX[rows[label]], spec), states:rows(i, i), 1e-7)
          end
        end
      end
      assert.is_not_nil(next(orders, (next(orders))))
    end
  end)

  it("must be one to a row", function()
    local folder = support.folder()
    qdp.save(folder .. "/two.npy", { 1, 2 })
    qdp.save(folder .. "/four.npy", { 1, 2, 3, 4 })
    support.write(folder .. "/two.csv", "y\n1\n2\n")
    support.write(folder .. "/four.csv", "y\n1\n2\n3\n4\n")
    for _, features in ipairs { file("int16.idx"), support.data("files/plain.csv.gz") } do
      for _, name in ipairs { "two.npy", "four.npy", "two.csv", "four.csv" } do
        fails(function() labels({ folder .. "/" .. name }, features) end, name, "rows", "labels")
      end
    end
    fails(function() labels { file("uint16.pt") } end, "uint16.pt", "one value a row", "[3, 4]")
  end)
end)

describe("a source", function()
  it("tells what it holds", function()
    local source = qdp.open(file("fortran-3d.npy"), { label = { file("names.npy") } })
    assert.same({ "npy", "float32", { 3, 2, 2 }, 4, true, true },
      { source.format, source.dtype, source.shape, source.width, source.labelled, source.random_access })
    assert.same({ file("fortran-3d.npy"), file("names.npy") }, source.files)
    local text = qdp.open(support.data("files/plain.csv.gz"))
    assert.matches("^Source .*plain.csv.gz: csv, float64 %[%?, 4%]$", tostring(text))
    assert.same({ 3, { 3, 4 }, { "f0", "f1", "f2", "f3" } }, { text:count(), text.shape, text.columns })
  end)

  it("serves two loops at once, each from the first row", function()
    local source, seen = qdp.open(support.data("files/images-idx3-ubyte.gz")), {}
    for outer in source:chunks(1) do
      for inner in source:chunks(2) do seen[#seen + 1] = outer:get(1, 1, 1) .. ":" .. inner:get(1, 1, 1) end
    end
    assert.same({ "6:6", "6:36", "2:6", "2:36", "36:6", "36:36" }, seen)
  end)

  it("raises after it is closed", function()
    local source = qdp.open(file("int16.idx"))
    local next_chunk = source:chunks(1)
    source:close()
    source:close()
    fails(next_chunk, "closed")
    fails(function() return source.shape end, "closed")
  end)

  it("gives an error when its file shrinks", function()
    local path = support.folder() .. "/x.npy"
    qdp.save(path, qdp.random { 1000, 100 })
    local next_chunk = qdp.open(path):chunks(400)
    next_chunk()
    support.write(path, "")
    fails(next_chunk, "x.npy", "shrank")
  end)

  it("is loaded into memory of its own", function()
    local path = support.folder() .. "/x.dlpack"
    qdp.save(path, MATRIX)
    local first, second = qdp.load(path), qdp.load(path)
    first:fill(0)
    assert.same(MATRIX, qdp.load(path):totable())
    support.write(path, "")
    assert.same(MATRIX, second:totable())
  end)

  it("need not be closed, however few descriptors there are", function()
    local script = support.write(support.folder() .. "/open.lua",
      'for _ = 1, 500 do require("qdp").open(arg[1]) end')
    local result = support.shell(("ulimit -n 24; %s --device cpu run %s %s")
      :format(support.quote(support.program), support.quote(script), support.quote(file("int16.idx"))))
    assert.equal(0, result.status, result.stderr)
  end)
end)
