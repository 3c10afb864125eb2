-- qdp help: explains a command, a Lua name or an encoding.

local catalog = require "qdp.cli.catalog"
local cli = require "qdp.cli"
local help = require "qdp.cli.help"

---@type qdp.Command
return {
  summary = "explain a command, a Lua name or an encoding, or search for words",
  examples = { "qdp help encode", "qdp help qdp.encode", "qdp help Buffer", "qdp help qiskit.zz", "qdp help kernel" },
  arguments = {
    { "name", optional = true, complete = catalog.names, help = "with none, the commands are listed" },
  },
  flags = {
    { "man", help = "print the man page of all commands, in roff" },
    { "reference", help = "print the reference of the Lua library, in Markdown" },
  },
  run = function(args)
    if args.man then return print(require("qdp.cli.manual").page()) end
    if args.reference then return print(require("qdp.reference.markdown").page()) end
    if not args.name then return print(help.overview()) end
    local of_library = not catalog.find(args.name) and require("qdp.reference.help").of_name(args.name)
    print(of_library or help.of_command(args.name, cli.command(args.name)))
  end,
}
