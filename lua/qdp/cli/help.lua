-- The text of `--help`, made from the commands' declarations.

local catalog = require "qdp.cli.catalog"
local layout = require "qdp.cli.layout"

local help = {}

help.ABOUT = "quantum states, kernels and scores from classical data, on a GPU or the CPU"

---@param flags? qdp.CommandFlag[]
---@return qdp.HelpRow[]
function help.flag_rows(flags)
  local rows = {}
  for i, flag in ipairs(flags or {}) do
    local term = (flag.short and "-" .. flag.short .. ", " or "    ") .. "--" .. flag[1]
    local meaning = flag.help
    if flag.choices then meaning = meaning .. ": " .. table.concat(flag.choices, ", ") end
    if flag.default ~= nil then meaning = ("%s (default: %s)"):format(meaning, flag.default) end
    rows[i] = { flag.value and term .. " " .. flag.value or term, meaning }
  end
  return rows
end

---@param command qdp.Command
---@return qdp.HelpRow[]
function help.argument_rows(command)
  local rows = {}
  for i, argument in ipairs(command.arguments or {}) do rows[i] = { argument[1]:upper(), argument.help } end
  return rows
end

---@param command qdp.Command
---@return string[]
function help.paragraphs(command)
  local text = command.description or command.summary:gsub("^%l", string.upper) .. "."
  local paragraphs = {}
  for paragraph in (text .. "\n\n"):gmatch("%s*(%S.-)\n%s*\n") do paragraphs[#paragraphs + 1] = paragraph end
  return paragraphs
end

---@param name string
---@param command qdp.Command
---@return string
function help.usage(name, command)
  local words, has_optional = { "qdp", name }, false
  for _, argument in ipairs(command.arguments or {}) do
    local form = argument.rest and "[%s...]" or argument.optional and "[%s]" or "%s"
    words[#words + 1] = form:format(argument[1]:upper())
  end
  for _, flag in ipairs(command.flags or {}) do
    if flag.required then
      words[#words + 1] = (flag.short and "-" .. flag.short or "--" .. flag[1]) .. " " .. flag.value
    else
      has_optional = true
    end
  end
  if has_optional then words[#words + 1] = "[FLAGS]" end
  return table.concat(words, " ")
end

---@param name string
---@param command qdp.Command
---@return string
function help.of_command(name, command)
  local parts = { "Usage: " .. help.usage(name, command) }
  for _, paragraph in ipairs(help.paragraphs(command)) do parts[#parts + 1] = layout.wrap(paragraph, 0) end
  parts[#parts + 1] = layout.section("Arguments", help.argument_rows(command))
  parts[#parts + 1] = layout.section("Flags", help.flag_rows(command.flags))
  parts[#parts + 1] = layout.section("Flags of every command", help.flag_rows(catalog.global_flags))
  parts[#parts + 1] = command.examples and "Examples:\n  " .. table.concat(command.examples, "\n  ")
  return table.concat(parts, "\n\n")
end

---@return string
function help.overview()
  local commands = {}
  for i, name in ipairs(catalog.names()) do commands[i] = { name, catalog.find(name).summary } end
  return table.concat({
    "qdp: " .. help.ABOUT,
    "Usage: qdp [COMMAND] [ARGUMENTS] [FLAGS]",
    layout.section("Commands", commands),
    layout.section("Flags, before or after the command", help.flag_rows(catalog.global_flags)),
    "With no command, qdp starts the REPL. `qdp COMMAND --help` says more of each.",
  }, "\n\n")
end

return help
