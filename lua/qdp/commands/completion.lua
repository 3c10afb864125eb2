-- qdp completion: tab completion for bash and zsh.

local catalog = require "qdp.cli.catalog"
local options = require "qdp.options"
local parse = require "qdp.cli.parse"

-- The scripts only ask qdp, so they never fall behind its commands. With no answer they offer files.
local SCRIPTS = {
  bash = [[
_qdp() {
    mapfile -t COMPREPLY < <("$1" completion bash -- "${COMP_WORDS[@]:1:COMP_CWORD-1}" "$2" 2>/dev/null)
}
complete -o default -F _qdp qdp]],
  zsh = [[
#compdef qdp
_qdp() {
    local -a offers
    offers=(${(f)"$($words[1] completion zsh -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    if (( $#offers )); then compadd -a offers; else _files; fi
}
if [ "$funcstack[1]" = _qdp ]; then _qdp "$@"; else compdef _qdp qdp; fi]],
}

---All that may stand in the place of the last word.
---@param words string[]
---@return string[]
local function possible_words(words)
  local command, open_flag, plain = nil, nil, 0
  for i = 1, #words - 1 do
    local word = words[i]
    if open_flag then
      if word ~= "=" then open_flag = nil end -- bash makes three words of --flag=value
    elseif word:find("^%-") then
      local flag = parse.spellings(command)[word]
      open_flag = flag and flag.value and flag or nil
    elseif command then
      plain = plain + 1
    else
      command = catalog.find(word) or {}
    end
  end
  if open_flag then return open_flag.choices or open_flag.complete and open_flag.complete() or {} end
  if words[#words]:find("^%-") then return options.names(parse.spellings(command)) end
  if not command then return catalog.names() end
  local argument = command.arguments and command.arguments[plain + 1]
  return argument and argument.complete and argument.complete() or {}
end

---@return string[]
local function shells()
  return options.names(SCRIPTS)
end

---@type qdp.Command
return {
  summary = "print the tab completion script of a shell",
  examples = { "source <(qdp completion bash)" },
  arguments = {
    { "shell", complete = shells, help = "bash or zsh" },
    { "words", rest = true, help = "what the script passes: a command line whose last word is to be completed" },
  },
  run = function(args)
    local script = SCRIPTS[args.shell] or parse.usage_error(options.unknown("shell", args.shell, shells()))
    local begun = args.words[#args.words]
    if not begun then return print(script) end
    for _, word in ipairs(possible_words(args.words)) do
      if word:sub(1, #begun) == begun then print(word) end
    end
  end,
}
