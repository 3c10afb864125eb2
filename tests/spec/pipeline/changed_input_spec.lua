-- Rows of two versions of a file are never mixed, and neither are the shards of two jobs.

local jobs = require "support.jobs"
local lfs = require "lfs"
local qdp = require "qdp"
local support = require "support"

local CHANGED = "since the source was opened"

-- Writes in place, as most programs do. The files start with an old time, so this always changes it.
local function rewrite(path, cut)
  local text = support.read(path)
  support.write(path, text:sub(1, #text - (cut or 0)))
end

local function aged(path)
  assert(lfs.touch(path, 1e9, 1e9))
  return path
end

support.each_device("an input that is rewritten", function(device)
  local rows = jobs.rows(40, 2)
  local folder

  local function assert_noticed(source, path, more, cut)
    local job = jobs.with({ source = source, encoder = { encoding = "angle", device = device }, batch = 4 }, more or {})
    job.output = support.folder() .. "/out.npy"
    job.map = function(states)
      if lfs.attributes(path, "modification") == 1e9 then rewrite(path, cut) end
      return states
    end
    support.assert_fails(function() qdp.run(job) end, path, CHANGED)
    assert.is_false(support.exists(job.output))
  end

  before_each(function() folder = support.folder() end)

  for _, format in ipairs { "npy", "dlpack", "safetensors", "csv" } do
    it("stops a job, as ." .. format, function()
      local path = folder .. "/in." .. format
      for _, more in ipairs { {}, { shuffle = 1 }, { shard = { 0, 2 } } } do
        qdp.save(path, rows)
        assert_noticed({ path = aged(path) }, path, more)
      end
      qdp.save(path, rows)
      assert_noticed(aged(path), path, {}, 8)
    end)
  end

  it("stops a job, as its labels or as one of many files", function()
    for i = 10, 49 do aged(jobs.write_npy(("%s/part%d.npy"):format(folder, i), { rows[i - 9] })) end
    assert_noticed({ path = folder .. "/part*.npy" }, folder .. "/part10.npy")
    local labels = aged(jobs.write_npy(folder .. "/labels.npy", jobs.range(1, 40)))
    assert_noticed({ path = folder .. "/part*.npy", label = { labels } }, labels)
  end)

  it("is told from one that is replaced, which stops a job only if it is not open yet", function()
    local encoder = qdp.encoder { encoding = "angle", device = device }
    local function run(source, replaced)
      qdp.run { source = source, encoder = encoder, batch = 1, output = folder .. "/out.npy", map = function(states)
        qdp.save(replaced, { { 0, 0 } })
        return states
      end }
    end
    local path = jobs.write_npy(folder .. "/in.npy", rows)
    run(path, path)
    support.assert_close(encoder:encode(rows), qdp.load(folder .. "/out.npy"))
    for i = 10, 49 do aged(jobs.write_npy(("%s/part%d.npy"):format(folder, i), { rows[i - 9] })) end
    support.assert_fails(function() run(folder .. "/part*.npy", folder .. "/part49.npy") end, "part49.npy", CHANGED)
  end)

  it("stops chunks, a Gram matrix and a fit", function()
    local path = aged(jobs.write_npy(folder .. "/in.npy", rows))
    local source, other = qdp.open(path), qdp.open(path)
    local chunks = source:chunks(4)
    chunks()
    rewrite(path)
    support.assert_fails(chunks, CHANGED)
    local encoder = qdp.encoder { encoding = "angle", device = device }
    support.assert_fails(function() encoder:gram(other, nil, { output = folder .. "/k.npy" }) end, CHANGED)
    support.assert_fails(function() qdp.scaler(other) end, CHANGED)
  end)
end)

describe("shards with no metadata", function()
  -- Saves a row under each name, and gives their folder.
  local function folder_of(names)
    local folder = support.folder()
    for name in names:gmatch("%S+") do
      lfs.mkdir(folder .. "/" .. (name:match("^(.*)/") or ""))
      qdp.save(folder .. "/" .. name:gsub("(%d)of(%d)", "-0000%1-of-0000%2"), { { 1, 2 } })
    end
    return folder
  end

  local function load(names, pattern) return qdp.load(folder_of(names) .. "/" .. (pattern or "")) end

  it("may be chosen by a glob, which must find all that it asks for", function()
    local names = "a0of6.npy a1of6.npy a3of6.npy a4of6.npy"
    assert.equal(2, #load(names, "a-0000[01]-of-00006.npy"))
    assert.equal(2, #load(names, "*-0000[3-4]-of-*"))
    for pattern, missing in pairs { ["a-*.npy"] = 2, ["*-0000[0-3]-of-*"] = 2, ["a-0000[3-9]-*"] = 5 } do
      support.assert_fails(function() load(names, pattern) end, ("shard 0000%d-of-00006 is missing"):format(missing))
    end
    support.assert_fails(function() load("x/a0of2.npy", "[xy]") end, "shard 00001-of-00002 is missing")
  end)

  it("get only a note where another program wrote them", function()
    local folder = folder_of "train0of3-5f2c.npy train2of3-91ab.npy"
    assert.equal(2, #qdp.load(folder))
    assert.matches("shard 00001-of-00003 is missing", qdp.open(folder).notes, 1, true)
    assert.not_matches("missing", qdp.open(folder .. "/train-0000[02]-*").notes or "")
  end)

  for names, message in pairs {
    ["a0of3.npy a2of3.npy"] = "shard 00001-of-00003 is missing",
    ["a0of3.csv a1of3.csv"] = "shard 00002-of-00003 is missing",
    ["a1of3.npy a2of3.npy"] = "shard 00000-of-00003 is missing",
    ["a0of1.npy b0of2.npy"] = "shard 00001-of-00002 is missing",
    ["a0of1.npy a0of2.npy a1of2.npy"] = "is a foreign shard",
    ["a0of2.npy a1of2.npy a1of2-copy.npy"] = "are the same shard",
    ["a.npy a0of1.npy"] = "is a shard, but",
  } do
    it("are refused as " .. names, function() support.assert_fails(function() load(names) end, message) end)
  end

  for _, names in ipairs { "a0of2.npy a1of2.npy", "a1of2.npy a2of2.npy", "test0of1.npy train0of1.npy",
    "x/a0of2.npy y/a1of2.npy", "x/a0of1.npy y/a0of1.npy", "a0.npy a2.npy" } do
    it("are read as " .. names, function() assert.equal(2, #load(names)) end)
  end
end)
