-- Finds busted, which `qdp test` runs and `qdp devices` reports.

local native = require "qdp.native"

---Adds the Lua modules that a bundle or a wheel carries to the search paths.
---@return string? path of busted's runner
---@return string? problem
local function find_busted()
  local carried = native.real_path(native.library_path():match("^(.*)/") .. "/qdp/lua")
  if carried then
    package.path = ("%s/?.lua;%s/?/init.lua;%s"):format(carried, carried, package.path)
    package.cpath = ("%s/?.so;%s"):format(carried, package.cpath)
  end
  local path = package.searchpath("busted.runner", package.path)
  if path then return path end
  return nil, "`qdp test` needs busted: install Debian's lua-busted, or without root run `scripts/busted` in a "
    .. "clone, which adds it to the conda environment"
end

return find_busted
