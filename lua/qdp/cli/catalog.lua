-- The commands, and the flags that all of them take.

local native = require "qdp.native"

local catalog = {}

---The names that completion offers for a device.
---@return string[]
function catalog.devices()
  return { "cpu", "cuda" }
end

---@type qdp.CommandFlag[]
catalog.global_flags = {
  { "device", value = "NAME", complete = catalog.devices, help = "cpu, cuda or cuda:N; the first GPU if there is one" },
  { "quiet", help = "print no progress, notes or summaries" },
  { "trace", value = "FILE.json", help = "write a timeline for Perfetto or chrome://tracing" },
  { "help", short = "h", help = "show help and exit" },
  { "version", help = "show the version and exit" },
}

---The commands' names, sorted.
---@return string[]
function catalog.names()
  local names = {}
  for _, path in ipairs(native.files()) do
    names[#names + 1] = path:match("^qdp/commands/([^/]+)%.lua$")
  end
  table.sort(names)
  return names
end

---@param name string
---@return qdp.Command?
function catalog.find(name)
  if not name:find("^[%w_-]+$") or not native.file("qdp/commands/" .. name .. ".lua") then return nil end
  return (require("qdp.commands." .. name))
end

return catalog
