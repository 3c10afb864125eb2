---@meta _

---@class qdp
local qdp = {}

---@class qdp.PlotOptions
---@field output? string An `.svg` file to write, in place of printing the chart.
---@field kind? "probabilities"|"heatmap" The default is "probabilities" for complex values, else "heatmap".
---@field title? string A line above the chart.
---@field row? integer Probabilities: which state to show. The default is the first.
---@field qubits? integer[] Probabilities: show those of these qubits alone. The first one listed is the lowest bit.
---@field order? qdp.QubitOrder Probabilities: the qubit order, for states whose `.meta` has none.
---@field top? integer Probabilities: the most bars, up to 256. The default is 32, or 64 in a file.
---@field range? number[] Heat map: the values at the two ends of the scale. The default is those shown.
---@field row_labels? any[] Heat map: a label for each row.
---@field column_labels? any[] Heat map: a label for each column.

---Prints a bar chart of a state's probabilities, or a heat map of a real matrix. With `output`, or
---just a path as the options, it writes an SVG file instead. Only what is shown leaves the device.
---@param value qdp.Buffer|table
---@param options? qdp.PlotOptions|string
function qdp.plot(value, options) end
