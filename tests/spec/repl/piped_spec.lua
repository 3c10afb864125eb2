local complete = require "qdp.repl.complete"
local qdp = require "qdp"
local show = require "qdp.repl.show"
local support = require "support"

describe("the REPL on a pipe", function()
  local function pipe(text, ...)
    local home = support.folder()
    local result = support.qdp({ ... }, { stdin = text, env = { QDP_DEVICE = "cpu", HOME = home } })
    assert.is_false(support.exists(home .. "/.qdp_history"))
    return result
  end

  it("prints values alone, with no prompt or colour", function()
    local result = pipe [[
      x = qdp.zeros { 2, 3 }
      x.shape
      #_, "text", nil
      x:fill(1);
      -- a comment

      1 +
        2 -- and another
      (function() end)()
      for i = 1, 2 do
        print(i)
      end
      return false]]
    assert.same({ status = 0, stdout = "{ 2, 3 }\n2\ttext\tnil\n3\n1\n2\nfalse\n", stderr = "" }, result)
    assert.is_nil(pipe("qdp.encode({ 1, 2 }, 'amplitude')", "repl").stdout:find("\27"))
  end)

  it("reads a file as Windows saves it", function()
    assert.equal("2\na\nb\n", pipe("\239\187\1911 + 1\r\n[[a\r\nb]]\r\n").stdout)
  end)

  it("goes on after errors, and then exits with 1", function()
    local result = pipe 'x = 1\nerror("boom")\ny = "unclosed\nif x than\nx\nfunction unfinished()\n'
    assert.same({ 1, "1\n" }, { result.status, result.stdout })
    assert.matches("^error: [^\n]*boom\nerror: input:1: unfinished string.*\nerror: input:1: 'then' expected.*\n"
      .. "error: input:2: 'end' expected", result.stderr)
  end)

  it("fails for a bad row that nothing looked at", function()
    local result = pipe "qdp.encode({ 0, 0 }, 'amplitude', { stream = qdp.device():stream() });"
    assert.equal(1, result.status)
    assert.matches("row 1", result.stderr)
  end)

  it("hints where a local is lost, and only there", function()
    local result = pipe [[
      local qdp = require "qdp"
      local a, b = 1, 2
      local function f() end
      do local hidden = 1 end
      locale = 1
    ]]
    assert.equal("hint: a local ends with its input; leave out `local` to keep a, b\n"
      .. "hint: a local ends with its input; leave out `local` to keep f\n", result.stderr)
  end)

  it("has help, with or without brackets, whose example runs", function()
    local overview = pipe("help").stdout
    assert.equal(overview, pipe("help()").stdout)
    local example = pipe(overview:match("Try:\n(.-)\n\n"))
    assert.same({ 0, "" }, { example.status, example.stderr })
    assert.matches("no help for nil", pipe("help(qdp.encdoe)").stderr)
  end)
end)

describe("the REPL's printing", function()
  it("shows a table's items, with sorted keys and quoted strings", function()
    assert.equal('{ 1, "a\\nb", a = { true }, ["x y"] = cpu, [9] = {} }',
      show.values { 1, "a\nb", [9] = {}, ["x y"] = qdp.device("cpu"), a = { true } })
  end)

  it("cuts a table that is long or holds itself", function()
    local loop = {}
    loop.again = loop
    assert.equal("{ again = { again = { again = {...} } } }", show.values(loop))
    assert.matches("0, %.%.%. 960 more,\n}$", show.values((qdp.zeros(1000):totable())))
  end)

  it("shows a function of the library by its signature", function()
    assert.equal("function Buffer:rows(first, [last])", show.values(qdp.zeros(1).rows))
  end)
end)

describe("the REPL's completion", function()
  setup(function()
    local object = setmetatable({}, { __index = { deep = 1 } })
    _G.sample = { stream = qdp.device("cpu"):stream(), text = "", object = object }
  end)
  teardown(function() _G.sample = nil end)

  for line, expected in pairs {
    ["x = 1 + samp"] = { "sample" },
    ["func"] = { "function" },
    ["'a'..samp"] = { "sample" },
    ["f(sample.stream:d"] = { "delay", "done" },
    ["sample.stream.d"] = { "delay", "device", "done" },
    ["sample.text:up"] = { "upper" },
    ["sample.object."] = { "deep" },
    ["sample.absent.x"] = {},
    ["f().samp"] = {},
    ["{ a = 'x\\'', encoding = 'iq"] = { "iqp", "iqp-z" },
    ['qdp.encode({ 1 }, "amp'] = { "amplitude" },
    ['b:astype "comp'] = { "complex128", "complex64" },
    ['help "Event:e'] = { "Event:elapsed" },
    ['qdp.open("/no/such/[*'] = {},
  } do
    it("goes on from " .. line, function()
      assert.same(expected, select(2, complete.matches(line)))
    end)
  end

  it("stops between two characters, and lines up names that are not ASCII", function()
    local folder = support.folder()
    for _, name in ipairs { "aè", "aéé" } do support.write(folder .. "/" .. name, "") end
    assert.equal("a", complete.at_cursor('"' .. folder .. "/"))
    local insertion, listing = complete.at_cursor('"' .. folder .. "/a")
    assert.is_nil(insertion)
    local gap = listing:match("/aè(%s+).*/aéé$")
    assert(gap == "   " or gap == "\n", listing) -- a long path leaves room for only one column
  end)
end)
