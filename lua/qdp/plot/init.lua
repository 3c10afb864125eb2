-- qdp.plot: checks the options, has the chart's values read, and has them drawn as text or as SVG.

local native = require "qdp.native"
local options = require "qdp.options"
local terminal = require "qdp.display.terminal"

local plot = {}

local RULES = {
  kind = { "string", choices = { "probabilities", "heatmap", "line", "scatter", "histogram" } },
  output = "string",
  title = "string",
  row = { "integer", min = 1 },
  qubits = { "list", of = "integer" },
  order = { "string", choices = { "little", "big" } },
  top = { "integer", min = 1, max = 256 },
  range = { "list", of = "number", length = 2 },
  row_labels = "list",
  column_labels = "list",
  x = "list|Buffer",
  groups = "list|Buffer",
  bins = { "integer", min = 1, max = 1000 },
  x_label = "string",
  y_label = "string",
  log_x = "boolean",
  log_y = "boolean",
}

local WITH_AXES = "line scatter histogram"
local KINDS_OF_OPTION = {
  row = "probabilities", qubits = "probabilities", order = "probabilities", top = "probabilities",
  range = "heatmap", row_labels = "heatmap", column_labels = "heatmap",
  x = "line scatter", groups = WITH_AXES, bins = "histogram",
  x_label = WITH_AXES, y_label = WITH_AXES, log_x = WITH_AXES, log_y = WITH_AXES,
}

---The kind of chart where none is named, if an option or named series call for one with axes.
---@param value qdp.Buffer|table
---@param o table<string, any>
---@return string?
local function kind_with_axes(value, o)
  if o.bins then return "histogram" end
  if o.groups then return "scatter" end
  for name, kinds in pairs(KINDS_OF_OPTION) do
    if o[name] ~= nil and kinds:find("line") then return "line" end
  end
  return require("qdp.plot.series").has_names(value) and "line" or nil
end

---@param kind string
---@param o table<string, any>
local function check_options(kind, o)
  for _, name in ipairs(options.names(KINDS_OF_OPTION)) do
    local kinds = KINDS_OF_OPTION[name]
    if o[name] ~= nil and not kinds:find(kind) then
      options.fail('qdp.plot: option "%s" is for the kind "%s", not "%s"', name, kinds:gsub(" ", '" or "'), kind)
    end
  end
  if o.output and not o.output:lower():find("%.svg$") then
    options.fail("qdp.plot: the output must be an .svg file, not %s", o.output)
  end
end

---The chart as text for a terminal, or with `output` as SVG.
---@param value qdp.Buffer|table
---@param given? qdp.PlotOptions
---@param colour? boolean
---@return string
function plot.render(value, given, colour)
  local o = options.check(given, RULES, "qdp.plot")
  options.value(value, "Buffer|table", "what qdp.plot shows")
  for _, name in ipairs { "title", "x_label", "y_label" } do o[name] = o[name] and terminal.printable(o[name]) end
  local kind = o.kind or kind_with_axes(value, o)
  if kind and WITH_AXES:find(kind) then
    check_options(kind, o)
    local chart = require("qdp.plot.chart")(kind, value, o)
    return require(o.output and "qdp.plot.svg_chart" or "qdp.plot.text_chart")(chart, colour)
  end
  local buffer = type(value) == "table" and native.buffer(value) or value --[[@as qdp.Buffer]]
  kind = kind or buffer.dtype:find("^complex") and "probabilities" or "heatmap"
  check_options(kind, o)
  local name = kind == "heatmap" and "heat_map" or "bars"
  return require(o.output and "qdp.plot.svg" or "qdp.plot.text")[name](require("qdp.plot." .. name)(buffer, o), colour)
end

---This is `qdp.plot`. It prints the chart, or writes it to a file.
---@param value qdp.Buffer|table
---@param given? qdp.PlotOptions|string
function plot.show(value, given)
  if type(given) == "string" then given = { output = given } end
  local text = plot.render(value, given, terminal.colour())
  if given and given.output then native.write_file(given.output, text) else print(text) end
end

return plot
