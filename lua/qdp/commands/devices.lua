-- qdp devices: lists the CPU, the GPUs and the optional libraries.

local find_busted = require "qdp.cli.find_busted"
local json = require "qdp.json"
local native = require "qdp.native"

---@return table[]
local function survey()
  local default, found = native.device(), {}
  for i, device in ipairs(native.devices()) do
    local stats = device:stats()
    found[i] = {
      name = device.name,
      model = device.model,
      free_bytes = stats.free_bytes,
      total_bytes = stats.total_bytes,
      default = device == default,
    }
  end
  return found
end

---@return { name: string, found?: string, problem?: string }[]
local function libraries()
  local list, runner, problem = native.libraries(), find_busted()
  list[#list + 1] = { name = "busted", found = runner and runner:match("^(.*)/"), problem = problem }
  for _, library in ipairs(list) do
    library.found = library.found and library.found:find("/") and native.real_path(library.found) or library.found
  end
  return list
end

---@type qdp.Command
return {
  summary = "list the CPU, the GPUs and the optional libraries",
  description = "Lists the devices with their memory, and marks the default one. With no GPU it says why. "
    .. "It then loads each library that only some calls need, and says where it is, or how to get it.",
  flags = { { "json", help = "print the devices alone, as JSON" } },
  run = function(args)
    local devices = survey()
    if args.json then return print(json.encode(devices, { indent = true })) end
    for _, device in ipairs(devices) do
      print(("%-7s %s, %s free of %s%s"):format(device.name, device.model, native.format_size(device.free_bytes),
        native.format_size(device.total_bytes), device.default and " (default)" or ""))
    end
    local why = native.why_no_gpu()
    if why then print("no GPU: " .. why) end
    print()
    for _, library in ipairs(libraries()) do
      print(("%-9s %s"):format(library.name, library.found or ("missing: " .. library.problem)))
    end
  end,
}
