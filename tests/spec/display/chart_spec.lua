-- Line charts, scatter plots and histograms.

local Axis = require "qdp.plot.axis"
local new_chart = require "qdp.plot.chart"
local plot = require "qdp.plot"
local qdp = require "qdp"
local support = require "support"

local function svg_of(value, options)
  options.output = "chart.svg"
  return plot.render(value, options)
end

describe("an axis", function()
  local function labels(low, high, log)
    local found = {}
    for i, tick in ipairs(Axis.new(low, high, log):ticks(6)) do
      assert.is_true(tick.at > -1e-6 and tick.at < 1 + 1e-6)
      found[i] = tick.label
    end
    return table.concat(found, " ")
  end

  it("has round ticks that differ, at any scale", function()
    assert.equal("-0.2 0 0.2 0.4 0.6", labels(-0.3, 0.7))
    assert.equal("1000000000 1000000000.5 1000000001 1000000001.5 1000000002", labels(1e9, 1e9 + 2))
    assert.equal("-1e308 0 1e308", labels(-1.7e308, 1.7e308))
    assert.equal("4.6 4.8 5 5.2 5.4", labels(5, 5))
    assert.equal("0.01 0.1 1 10", labels(0.01, 10, true))
    assert.equal("1e-20 1e-15 1e-10 1e-5 1", labels(1e-22, 3, true))
    assert.equal("0.5 1 2 5", labels(0.4, 9, true))
    assert.equal("0.9 0.91 0.92 0.93 0.94 0.95", labels(0.9, 0.95, true))
  end)

  it("reaches a round value that the data nearly does", function()
    local axis = Axis.new(-0.999, 0.7):rounded()
    assert.same({ -1, 0.7 }, { axis.low, axis.high })
  end)
end)

support.each_device("a chart", function(device)
  local function new(rows) return qdp.buffer(rows, { device = device }) end
  local function read(kind, value, options) return new_chart(kind, value, options or {}).series end

  it("reads its series from every form", function()
    local y, points = { 5, 6, 7 }, { { x = { 1, 2, 4 }, y = { 5, 6, 7 } } }
    for _, value in ipairs { y, new(y), new { y }, { new { 5 }, 6, new { 7 } } } do
      assert.same({ { y = y } }, read("line", value))
    end
    local pairs_of = { { 1, 5 }, { 2, 6 }, { 4, 7 } }
    for _, value in ipairs { pairs_of, new(pairs_of), { { 1, 2, 4 }, new(y) }, points, points[1] } do
      assert.same(points, read("scatter", value))
    end
    assert.same(points, read("line", { [1] = 5, [2] = 6, [4] = 7 }))
    assert.same(points, read("line", y, { x = new { 1, 2, 4 } }))
    local two = { { name = "1", y = { 1, 2, 4 } }, { name = "2", y = y } }
    assert.same(two, read("line", new(pairs_of)))
    assert.same(two, read("line", { { 1, 2, 4 }, y }))
    assert.same({ { name = "a", y = { 1 } }, { name = "b", y = y } }, read("line", { b = y, a = new { 1 } }))
    assert.same({ { name = "2", x = { 2 }, y = { 6 } }, { name = "10", x = { 1, 4 }, y = { 5, 7 } } },
      read("scatter", new(pairs_of), { groups = { 10, 2, 10 } }))
  end)

  it("counts values in bins that all series share", function()
    assert.same({ { name = "a", y = { 2, 0, 0, 0 } }, { name = "b", y = { 0, 1, 1, 2 } } },
      read("histogram", { a = { 0, 0.24 }, b = new { { 0.25, 0.5 }, { 0.75, 1 } } }, { bins = 4 }))
    assert.same({ { y = { 2, 0, 1, 1 } } }, read("histogram", { 3, 3, 5, 6 }))
    assert.same({ { y = { 2, 1, 1 } } }, read("histogram", { 1, 9, 50, 1000 }, { bins = 3, log_x = true }))
  end)

  it("keeps the picture of many values small, and their extremes in it", function()
    local noise = qdp.random(300000, { seed = 1, device = device })
    noise:rows(123456, 123456):fill(3)
    local svg = svg_of(noise, { kind = "line" })
    assert.is_true(#svg < 100000)
    assert.matches("[ \"]2%d%d%.?5? 36 ", svg) -- two fifths across, at the top
    assert.matches("^  +3 ┤[^\n]*\226[\160-\163]", plot.render(noise, { kind = "line" }))
  end)
end)

describe("a chart", function()
  it("puts each point in its place on a terminal", function()
    local text = plot.render({ a = { { 0, 0 }, { 10, 10 } }, b = { { 5, 0 } } }, { kind = "scatter", x_label = "time" })
    assert.matches("^  10 ┤" .. (" "):rep(79) .. "o\n", text)
    assert.matches("\n   0 ┤o" .. (" "):rep(39) .. "%+\n     └┬", text)
    assert.matches("\n +time\n +o a   %+ b$", text)
  end)

  it("tells series apart by colour where there is colour", function()
    local text = plot.render({ a = { 1, 2 }, b = { 2, 1 } }, {}, true)
    local first, second = text:match("(\27%[38[%d;]+m)●\27%[0m a   (\27%[38[%d;]+m)●")
    assert.is_not.equal(first, second)
    assert.is_truthy(text:match("[^\n]*"):find(second .. "⠉", 1, true))
  end)

  it("shows a histogram's smallest bin beside a huge one", function()
    local values = { 1 }
    for i = 2, 5000 do values[i] = 0 end
    assert.matches("┤" .. ("█"):rep(40) .. ("▁"):rep(40) .. "\n", plot.render(values, { kind = "histogram" }))
  end)

  it("breaks a line at what it cannot show, and says so", function()
    local svg = svg_of({ 1, 2, 0 / 0, 3, 4, 0, 5, 6 }, { log_y = true })
    assert.equal(3, select(2, svg:gsub("<polyline", "")))
    assert.matches("2 of 8 values left out: not finite and above 0", svg)
  end)

  it("keeps a user's text as text", function()
    local value, options = { ["<a>\27[2J"] = { 1, 2 } }, { x_label = "&\n", y_label = "%s</text>" }
    assert.is_nil(plot.render(value, options):find("\27"))
    assert.matches(">%%s&lt;/text&gt;<.*>&amp; <.*>&lt;a&gt; %[2J<", svg_of(value, options))
  end)

  local line = { kind = "line" }
  for message, arguments in pairs {
    ["there are no values"] = { {}, line },
    ["no value is finite and above 0"] = { { 0, -1 }, { log_y = true } },
    ['item 2 of series "a" must be a number, not "x"'] = { { a = { 1, "x" } } },
    ["has 2 values, but its x has 3"] = { { 1, 2 }, { x = { 1, 2, 3 } } },
    ["must be real, not complex64"] = { qdp.zeros(2, { dtype = "complex64" }), line },
    ["at most 40 columns"] = { qdp.zeros { 2, 41 }, line },
    ["a label for each of the 2 points"] = { { 1, 2 }, { groups = { 1 } } },
    ['option "bins" is for the kind "histogram", not "line"'] = { { 1 }, { kind = "line", bins = 2 } },
    ['option "x" is for the kind "line" or "scatter"'] = { { 1 }, { kind = "heatmap", x = { 1 } } },
  } do
    it("refuses with: " .. message, function()
      support.assert_fails(function() plot.render(unpack(arguments)) end, message)
    end)
  end
end)
