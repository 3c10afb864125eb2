-- qdp devices: lists the CPU and the GPUs.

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

---@type qdp.Command
return {
  summary = "list the CPU and the GPUs",
  description = "Lists the devices with their memory, and marks the default one. With no GPU it says why.",
  flags = { { "json", help = "print the list as JSON" } },
  run = function(args)
    local devices = survey()
    if args.json then return print(json.encode(devices, { indent = true })) end
    for _, device in ipairs(devices) do
      print(("%-7s %s, %s free of %s%s"):format(device.name, device.model, native.format_size(device.free_bytes),
        native.format_size(device.total_bytes), device.default and " (default)" or ""))
    end
    local why = native.why_no_gpu()
    if why then print("no GPU: " .. why) end
  end,
}
