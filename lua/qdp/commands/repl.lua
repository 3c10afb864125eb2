-- qdp repl: starts the interactive prompt.

---@type qdp.Command
return {
  summary = "start an interactive prompt; `qdp` alone does too",
  description = [[
    Runs Lua as you type it, with the library loaded as `qdp`, and prints the value of each expression.
    `help()` explains the library, Tab completes names, `_` is the last value, and Ctrl-D leaves.

    Input may also be piped in. The exit status is then 1 if any statement failed.]],
  run = function()
    return require("qdp.repl").run()
  end,
}
