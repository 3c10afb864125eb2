-- An SVG picture. The font is monospaced, so the width of a label is known without measuring it.

local terminal = require "qdp.display.terminal"

local LETTER, LINE, MARGIN = 7.3, 16, 16 -- in pixels, at a font size of 12
local INK, FAINT = "#1f2328", "#59636e"
local ENTITIES = { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;" }

---@class qdp.Canvas
---@field private parts string[]
---@field private width number the width of the title or the note, whichever is wider
---@field top number where the chart may start
local Canvas = {}
Canvas.__index = Canvas

Canvas.LINE, Canvas.MARGIN, Canvas.FAINT, Canvas.GRID = LINE, MARGIN, FAINT, "#dde1e6"

---@param format string
---@param ... any
function Canvas:add(format, ...)
  self.parts[#self.parts + 1] = format:format(...)
end

---@param x number
---@param y number the height of the text's middle
---@param words string
---@param attributes? string
function Canvas:text(x, y, words, attributes)
  self:add('<text x="%.1f" y="%.1f" dy="0.35em"%s>%s</text>', x, y, attributes and " " .. attributes or "",
    (words:gsub("[&<>]", ENTITIES)))
end

---Draws the label of a vertical axis, at the left margin.
---@param y number the height of its middle
---@param words string
function Canvas:side_label(y, words)
  local x = MARGIN + 6
  self:text(x, y, words, ('text-anchor="middle" transform="rotate(-90 %.1f %.1f)"'):format(x, y))
end

---@param x number
---@param y number
---@param width number
---@param height number
---@param fill string
function Canvas:box(x, y, width, height, fill)
  self:add('<rect x="%.6g" y="%.6g" width="%.6g" height="%.6g" fill="%s"/>', x, y, width, height, fill)
end

---A new canvas, with the chart's title and note drawn on it.
---@param chart qdp.Bars|qdp.HeatMap|qdp.Chart
---@return qdp.Canvas
function Canvas.new(chart)
  local self = setmetatable({ parts = {}, top = MARGIN, width = 0 }, Canvas)
  if chart.title then
    self:text(MARGIN, self.top + 6, chart.title, 'font-size="15" font-weight="bold"')
    self.top, self.width = self.top + 22, terminal.length(chart.title) * LETTER * 15 / 12
  end
  if chart.note then
    self:text(MARGIN, self.top + 6, chart.note, ('fill="%s"'):format(FAINT))
    self.top, self.width = self.top + 18, math.max(self.width, terminal.length(chart.note) * LETTER)
  end
  self.top = self.top + 10
  return self
end

---The width of the widest label, in pixels.
---@param labels string[]
---@return number
function Canvas.widest(labels)
  return terminal.longest(labels) * LETTER
end

---Draws labels under the columns. If they do not fit upright they are turned, and any that would overlap are left out.
---@param labels string[]
---@param left number
---@param y number
---@param pitch number the distance from one column to the next
---@return number bottom
function Canvas:column_labels(labels, left, y, pitch)
  local upright = Canvas.widest(labels) + 6 <= pitch
  for j = 1, #labels, upright and 1 or math.ceil((LINE - 3) / pitch) do
    local x = left + (j - 0.5) * pitch
    if upright then
      self:text(x, y + 12, labels[j], 'text-anchor="middle"')
    else
      self:text(x, y + 6, labels[j], ('text-anchor="end" transform="rotate(-90 %.1f %.1f)"'):format(x, y + 6))
    end
  end
  return y + (upright and LINE or Canvas.widest(labels)) + 6
end

---@param right number
---@param bottom number
---@return string
function Canvas:finish(right, bottom)
  local width, height = math.ceil(math.max(right, MARGIN + self.width) + MARGIN), math.ceil(bottom + MARGIN)
  return ('<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %d %d" '
    .. 'font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="12" fill="%s">\n'
    .. '<rect width="100%%" height="100%%" fill="white"/>\n%s\n</svg>\n')
    :format(width, height, width, height, INK, table.concat(self.parts, "\n"))
end

return Canvas
