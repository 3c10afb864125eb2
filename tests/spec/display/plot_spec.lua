-- qdp.plot, on a terminal and as SVG.

local plot = require "qdp.plot"
local qdp = require "qdp"
local support = require "support"

local function lines_of(text)
  local lines = {}
  for line in (text .. "\n"):gmatch("(.-)\n") do lines[#lines + 1] = line end
  return lines
end

local function svg_of(value, options)
  options = options or {}
  options.output = support.folder() .. "/chart.svg"
  qdp.plot(value, options)
  return support.read(options.output)
end

support.each_device("a plot of probabilities", function(device)
  local function states(rows, order)
    return qdp.encode(rows, { encoding = "amplitude", device = device, order = order })
  end

  it("has a bar for each outcome", function()
    local text = plot.render(states { { 1, 0, 0, 0 }, { 1, 0, 2, 0 } }, { row = 2, title = "Two" })
    local lines = lines_of(text)
    assert.same({ "Two", "row 2, little order: |q1 q0⟩" }, { lines[1], lines[2] })
    assert.same({ "  |01⟩   0.00%", "  |11⟩   0.00%" }, { lines[4], lines[6] })
    assert.matches("^  |00⟩  20.00%% █", lines[3])
    assert.equal("  |10⟩  80.00% " .. ("█"):rep(50), lines[5])
  end)

  it("keeps the likeliest of many, and says so", function()
    local lines = lines_of(plot.render(states { 1, 4, 2, 2 }, { top = 2 }))
    assert.matches("the likeliest 2 of 4 hold 80%", lines[1], 1, true)
    assert.same({ "01", "10" }, { lines[2]:match("%d+"), lines[3]:match("%d+") })
  end)

  it("can be of some qubits alone, in either order", function()
    for order, likely in pairs { little = 3, big = 2 } do
      local lines = lines_of(plot.render(states({ 0, 1, 0, 0 }, order), { qubits = { 0 } }))
      assert.matches("100.00%", lines[likely], 1, true)
    end
  end)

  it("has bars in proportion as SVG", function()
    local heights = {}
    for height in svg_of(states { 1, 0, 2, 0 }):gmatch('height="([%d.]+)" fill="#3b6fb6"') do
      heights[#heights + 1] = tonumber(height)
    end
    support.assert_close({ 60, 0, 240, 0 }, heights, 0.01)
  end)
end)

support.each_device("a heat map", function(device)
  local matrix = { { 0, 0.5, 1 }, { 0 / 0, 0.3, math.huge } }

  it("shades each value, and marks NaN", function()
    local options = { row_labels = { "a", "bb" }, column_labels = { 0.5, 1, 2 } }
    assert.same({ "   a ····▒▒▒▒████", "  bb ????░░░░████", "     0.5 1   2", "", "     0 ····░░░░▒▒▒▒▓▓▓▓████ 1" },
      lines_of(plot.render(qdp.buffer(matrix, { device = device }), options)))
    assert.equal("  1 ····░░", lines_of(plot.render(matrix, { range = { 0, 4 } }))[1])
    assert.equal("  1 ▒▒▒▒", lines_of(plot.render { 7, 7 })[1])
  end)

  it("colours each value as SVG", function()
    local fills = {}
    for fill in svg_of(qdp.buffer(matrix, { device = device })):match("<g .*</g>"):gmatch('fill="#(%x+)"') do
      fills[#fills + 1] = fill
    end
    assert.same({ "440154", "bbbbbb", "21918c", "355f8c", "fde725", "fde725" }, fills)
  end)

  it("samples a large matrix, and says so", function()
    local large = qdp.random({ 500, 300 }, { seed = 1, device = device })
    assert.equal("40 x 40 evenly spaced entries of 500 x 300", lines_of(plot.render(large))[1])
    assert.equal(160 * 160, select(2, svg_of(large):match("<g .*</g>"):gsub("<rect", "")))
  end)
end)

describe("qdp.plot", function()
  it("keeps a user's text as text", function()
    local options = { title = "</text><script>&\27[2J", row_labels = { "a<b\n" } }
    assert.is_nil(plot.render({ 1 }, options):find("\27"))
    local svg = svg_of({ 1 }, options)
    assert.matches(">&lt;/text&gt;&lt;script&gt;&amp; [2J</text>", svg, 1, true)
    assert.matches(">a&lt;b </text>", svg, 1, true)
  end)

  it("prints in colour on a terminal alone, and not under NO_COLOR", function()
    local script = support.write(support.folder() .. "/plot.lua", 'require("qdp").plot { 1, 2 }')
    local command = ("%s --device cpu run %s"):format(support.quote(support.program), support.quote(script))
    local function coloured(line, no_color)
      local result = support.shell(line, { env = { TERM = "xterm", NO_COLOR = no_color } })
      assert.matches("██", result.stdout)
      return result.stdout:find("\27%[38;") ~= nil
    end
    assert.is_false(coloured(command, ""))
    if support.shell("command -v script").status ~= 0 then return pending("no `script` to make a terminal") end
    local on_terminal = "script -qec " .. support.quote(command) .. " /dev/null"
    assert.is_true(coloured(on_terminal, ""))
    assert.is_false(coloured(on_terminal, "1"))
  end)

  local complex = { dtype = "complex64" }
  for message, arguments in pairs {
    ["must be a Buffer or a table"] = { "x" },
    ["must be an .svg file"] = { { 1 }, "chart.png" },
    ["/no/such/folder/a.svg: cannot write: No such file"] = { { 1 }, "/no/such/folder/a.svg" },
    ["the shape [rows, 2^qubits], not [2, 3]"] = { qdp.zeros({ 2, 3 }, complex) },
    ["there is no row 3 among 2"] = { qdp.zeros({ 2, 2 }, complex), { row = 3 } },
    ["row 1 is not a state"] = { qdp.zeros({ 2, 2 }, complex) },
    ["a heat map takes a real matrix"] = { qdp.zeros { 2, 2, 2 } },
    ['"row_labels" must have 1 items, not 2'] = { { 1 }, { row_labels = { 1, 2 } } },
    ['option "top" is for the kind "probabilities"'] = { { 1 }, { top = 2 } },
    ['"range" must rise'] = { { 1 }, { range = { 1, 1 } } },
  } do
    it("refuses with: " .. message, function()
      support.assert_fails(function() qdp.plot(unpack(arguments)) end, message)
    end)
  end
end)
