---@meta _

---@class qdp
local qdp = {}

---Complex values give "probabilities" and real ones a "heatmap", unless named series or an option call for axes.
---@alias qdp.PlotKind "probabilities"|"heatmap"|"line"|"scatter"|"histogram"

---@class qdp.PlotOptions
---@field output? string An `.svg` file to write, in place of printing the chart.
---@field kind? qdp.PlotKind Left out, it follows from the values and the other options.
---@field title? string A line above the chart.
---@field row? integer Probabilities: which state to show. The default is the first.
---@field qubits? integer[] Probabilities: show those of these qubits alone. The first one listed is the lowest bit.
---@field order? qdp.QubitOrder Probabilities: the qubit order, for states whose `.meta` has none.
---@field top? integer Probabilities: the most bars, up to 256. The default is 32, or 64 in a file.
---@field range? number[] Heat map: the values at the two ends of the scale. The default is those shown.
---@field row_labels? any[] Heat map: a label for each row.
---@field column_labels? any[] Heat map: a label for each column.
---@field x? number[]|qdp.Buffer Line, scatter: the positions of every series that has none. The default is 1, 2, 3...
---@field groups? qdp.Labels|qdp.Buffer Line, scatter, histogram: a label for each point, which splits one series.
---@field bins? integer Histogram: how many bins, up to 1000. The default is at most 40.
---@field x_label? string Line, scatter, histogram: the name of the horizontal axis.
---@field y_label? string Line, scatter, histogram: the name of the vertical axis.
---@field log_x? boolean Line, scatter, histogram: makes the horizontal axis logarithmic.
---@field log_y? boolean Line, scatter, histogram: makes the vertical axis logarithmic.

---Prints a line chart, a scatter plot, a histogram, a heat map of a real matrix, or a bar chart of a state's
---probabilities. With `output`, or just a path as the options, it writes an SVG file instead.
---
---    qdp.plot({ train = losses, test = test_losses }, { kind = "line", x_label = "step", log_y = true })
---@param value qdp.Buffer|table Several series are a table by name, or a list of `{ name = ..., x = ..., y = ... }`.
---@param options? qdp.PlotOptions|string
function qdp.plot(value, options) end
