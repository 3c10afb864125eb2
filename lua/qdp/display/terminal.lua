-- Text on a terminal: widths, bars and colour.

local native = require "qdp.native"

local terminal = {}

---Red, green and blue, from 0 to 255.
---@alias qdp.Colour integer[]

---Whether standard output takes colour.
---@return boolean
function terminal.colour()
  return native.stdout_columns() ~= nil and os.getenv("TERM") ~= "dumb" and (os.getenv("NO_COLOR") or "") == ""
end

---@return integer
function terminal.columns()
  return native.stdout_columns() or 100
end

---@param text string in UTF-8
---@return integer
function terminal.length(text)
  return select(2, text:gsub("[^\128-\191]", ""))
end

---@param texts string[]
---@return integer length of the longest
function terminal.longest(texts)
  local length = 0
  for _, text in ipairs(texts) do length = math.max(length, terminal.length(text)) end
  return length
end

---Fills text with spaces up to a width: on its left, or for a negative width on its right.
---@param text string
---@param width integer
---@return string
function terminal.pad(text, width)
  local spaces = (" "):rep(math.abs(width) - terminal.length(text))
  return width < 0 and text .. spaces or spaces .. text
end

---Turns a user's value into text without the characters that control a terminal or break an XML file.
---@param value any
---@return string
function terminal.printable(value)
  local text = type(value) == "number" and ("%.6g"):format(value) or tostring(value)
  -- These patterns are the controls below U+00A0, and the two code points that XML forbids.
  return (native.to_utf8(text):gsub("%c", " "):gsub("\194[\128-\159]", " "):gsub("\239\191[\190\191]", " "))
end

---A message of one or more lines as UTF-8, with "?" for each control character other than a line feed or a tab.
---@param value any
---@return string
function terminal.message(value)
  return (native.to_utf8(tostring(value)):gsub("[%z\1-\8\11-\31\127]", "?"):gsub("\194[\128-\159]", "?"))
end

---Prints a message of qdp's own on standard error.
---@param ... string its parts
function terminal.notice(...)
  io.stderr:write("qdp: ", terminal.message(table.concat { ... }), "\n")
end

local EIGHTHS = { [0] = "", "▏", "▎", "▍", "▌", "▋", "▊", "▉" }

---@param fraction number from 0 to 1
---@param width integer of a full bar
---@return string
function terminal.bar(fraction, width)
  local eighths = math.floor(fraction * width * 8 + 0.5)
  return ("█"):rep(math.floor(eighths / 8)) .. EIGHTHS[eighths % 8]
end

---Colours text with 24 bits if the terminal says that it has them, or else from its 6 x 6 x 6 palette.
---@param text string
---@param colour qdp.Colour
---@return string
function terminal.paint(text, colour)
  local depth = os.getenv("COLORTERM")
  if depth == "truecolor" or depth == "24bit" then
    return ("\27[38;2;%d;%d;%dm%s\27[0m"):format(colour[1], colour[2], colour[3], text)
  end
  local code = 0
  for _, part in ipairs(colour) do -- the levels are 0, 95, 135, 175, 215 and 255
    code = 6 * code + (part < 48 and 0 or math.max(1, math.floor((part - 35) / 40)))
  end
  return ("\27[38;5;%dm%s\27[0m"):format(16 + code, text)
end

return terminal
