-- The stubs in lua/types, help(), docs/reference.md and the library itself must say the same.

local help = require "qdp.reference.help"
local native = require "qdp.native"
local options = require "qdp.options"
local qdp = require "qdp"
local reference = require "qdp.reference"
local support = require "support"

local function sorted(names)
  table.sort(names)
  return names
end

local function field_names(class)
  local names = {}
  for _, field in ipairs(reference.fields_of(reference.find(class))) do names[field.name] = true end
  return options.names(names)
end

local function method_names(class)
  local names = {}
  for i, method in ipairs(reference.functions_of(class)) do names[i] = method.name:match("[%w_]+$") end
  return sorted(names)
end

local function member_names(class)
  local names = field_names(class)
  for _, name in ipairs(method_names(class)) do names[#names + 1] = name end
  return sorted(names)
end

-- What is given a name like no other answers with all the names that it takes.
local UNHEARD_OF = ("?"):rep(30)

local function names_offered(call)
  local names, message = {}, support.assert_fails(call, "expected one of: ")
  for name in message:match("expected one of: (.*)"):gmatch("[%w_]+") do names[#names + 1] = name end
  return names
end

describe("the stubs", function()
  it("have every name of the library, and no other", function()
    assert.same(options.names(qdp), member_names("qdp"))
    for _, field in ipairs(reference.find("qdp").slots) do
      if field.name ~= "required" and type(qdp[field.name]) == "table" then
        assert.same(options.names(qdp[field.name]), member_names(field.type))
      end
    end
  end)

  for _, class in ipairs { "Buffer", "Device", "Encoder", "Event", "Graph", "Scaler", "Source", "Stream", "Writer" } do
    it("have every method and field of " .. class .. ", and no other", function()
      assert.same(options.names(native.types[class].methods), method_names(class))
      assert.same(options.names(native.types[class].fields), field_names(class))
    end)
  end

  it("have every gate of a circuit, and no other", function()
    local encoder = { qubits = 1, encoding = function(c) return c[UNHEARD_OF] end }
    assert.same(names_offered(function() qdp.encoder(encoder):prepare(1) end), method_names("Circuit"))
  end)

  local device, b = qdp.device("cpu"), qdp.zeros { 1, 2 }
  local states = qdp.encode({ 1, 2 }, { encoding = "amplitude", device = device })
  local angle = qdp.encoder { encoding = "angle", device = device }
  local function pull_back(how) select(2, angle:encode(b, { pullback = true }))(qdp.zeros { 1, 4 }, how) end
  for class, call in pairs {
    BufferOptions = function(how) qdp.buffer({ 1 }, how) end,
    NewOptions = function(how) qdp.zeros(1, how) end,
    RandomOptions = function(how) qdp.random(1, how) end,
    ToOptions = function(how) b:to(device, how) end,
    FillOptions = function(how) b:fill(0, how) end,
    CallOptions = function(how) b:astype("int8", how) end,
    OnStream = function(how) b:copy_from(b, how) end,
    ExchangeOptions = function(how) b:to_dlpack(how) end,
    StreamOptions = function(how) device:stream(how) end,
    EventOptions = function(how) device:event(how) end,
    Spec = function(how) how.encoding = function() end qdp.encoder(how) end,
    Definition = function(how) qdp.define("x", how) end,
    OpenOptions = function(how) qdp.open("x.npy", how) end,
    InspectOptions = function(how) qdp.inspect("x.npy", how) end,
    ScaleOptions = function(how) qdp.scaler(b, how) end,
    Job = function(how) qdp.run(how) end,
    BatchesJob = function(how) qdp.batches(how) end,
    ExpectationOptions = function(how) qdp.bloch(states, how) end,
    ProbabilityOptions = function(how) qdp.probabilities(states, how) end,
    SampleOptions = function(how) qdp.sample(states, 1, how) end,
    GramOptions = function(how) angle:gram(b, nil, how) end,
    GradientOptions = function(how) angle:encode(b, how) end,
    DataExpectationOptions = function(how) angle:bloch(b, how) end,
    DataProbabilityOptions = function(how) angle:probabilities(b, how) end,
    Tolerances = function(how) qdp.allclose(b, b, how) end,
    SplitOptions = function(how) qdp.split({ 1 }, how) end,
    SvmOptions = function(how) qdp.svm(b, { 1 }, how) end,
    RidgeOptions = function(how) qdp.ridge(b, { 1 }, how) end,
    CrossValidateOptions = function(how) qdp.cross_validate(b, { 1 }, how) end,
    AdamOptions = function(how) qdp.adam(b, how) end,
    PlotOptions = function(how) qdp.plot(b, how) end,
    PullbackOptions = pull_back,
    Gradients = function(how) pull_back { out = how } end,
  } do
    it("have the keys that are really taken as " .. class, function()
      local taken = names_offered(function() call { [UNHEARD_OF] = true } end)
      if class == "Spec" then table.insert(taken, "gates") end -- it stands in place of `encoding`
      assert.same(sorted(taken), field_names(class))
    end)
  end

  it("have the fields of results", function()
    assert.same(options.names(device:stats()), field_names("DeviceStats"))
    assert.same(options.names(qdp.encoder { encoding = "angle", qubits = 1 }:estimate(1)), field_names("Estimate"))
    local report = qdp.run { source = b, encoder = "angle", output = support.folder() .. "/x.npy" }
    assert.equal("Report", reference.of_value(report).name)
    assert.same(options.names(report.stages), field_names("StageSeconds"))
  end)

  it("explain every function and field", function()
    for _, name in ipairs(reference.names()) do
      local entry = reference.find(name)
      if entry.kind == "function" then assert.matches("%S", entry.doc, nil, nil, name) end
      for _, field in ipairs(entry.kind == "class" and entry.slots or {}) do
        assert(field.doc:find("%S") or name == "Shard", name .. "." .. field.name .. " has no text")
      end
    end
  end)

  it("are what docs/reference.md was made from", function()
    assert(require("qdp.reference.markdown").page() .. "\n" == support.read(support.root .. "/docs/reference.md"),
      "the page is stale; run: build/qdp help --reference > docs/reference.md")
  end)
end)

describe("help", function()
  it("knows every public name, by its value and by its name", function()
    for name, value in pairs(qdp) do
      assert.matches(name, help.text("qdp." .. name):lower(), 1, true)
      if type(value) == "function" then
        assert.matches("^qdp%." .. name .. "%(", help.text(value))
        assert.matches("qdp." .. name, help.text(), 1, true)
      end
    end
    for _, name in ipairs(reference.names()) do assert.matches(name, help.text(name), 1, true) end
    for _, name in ipairs(qdp.encodings()) do assert.matches('encoding = "' .. name, help.text(name), 1, true) end
  end)

  it("knows objects, their methods and their fields", function()
    local b = qdp.zeros(1)
    assert.matches("^Buffer\n.*\n  nbytes .*\n  :reshape ", help.text(b))
    assert.matches("^Buffer:take%(rows, %[options%]%)\n", help.text(b.take))
    assert.matches("Buffer.nbytes", help.text("nbytes"))
    assert.matches("^Stream:done", help.text("Stream.done"))
    assert.matches("The sine", help.text(qdp.math.sin))
  end)

  it("lists a function's options, the inherited ones too", function()
    assert.matches("Keys of options:\n  seed .*\n  dtype .*\n  stream ", help.text(qdp.random))
    assert.matches("\n  reps +integer; the default is 2", help.text("qiskit.zz"))
  end)

  it("searches for words that are no name", function()
    assert.matches("GramOptions.kernel .*See also:.*\n  qdp.svm .*\n  qdp compare ", help.text("kernel"))
    assert.matches("^Found:\n.*ScaleOptions.components", help.text("Principal components"))
    assert.matches("^Found:\n  qdp.eigh ", help.text("eigenvalue"))
    assert.matches("^Found:\n  qdp.cross_validate ", help.text("cross validation"))
    assert.matches("qdp.adam ", help.text("optimizer"))
    assert.matches("qdp compare .*--label", help.text("qdp compare"))
    support.assert_fails(function() help.text("((%") end, "there is no help for")
  end)

  it("suggests the nearest name", function()
    support.assert_fails(function() help.text("qdp.zeroes") end, 'did you mean "zeros"?')
    support.assert_fails(function() help.text(print) end, "not qdp's")
  end)

  it("is on the command line too", function()
    assert.equal(help.text(qdp.load) .. "\n", support.qdp({ "help", "qdp.load" }).stdout)
  end)
end)
