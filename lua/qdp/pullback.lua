-- `pullback = true`: a call gives its result, and a function from the result's gradient to those of
-- the weights and the data. The function keeps the call's inputs, and until its first use the states
-- where that pays.

local native = require "qdp.native"
local options = require "qdp.options"

local pullback = {}

local RULES = { stream = "Stream", x = "boolean", y = "boolean", weights = "boolean", out = "table" }
local OUT_RULES = { weights = "Buffer", x = "Buffer", y = "Buffer" }
local INPUTS = { "weights", "x", "y" }

---@param given any the options of a call
---@return boolean
function pullback.is_wanted(given)
  return type(given) == "table" and options.value(given.pullback, "boolean|nil", 'option "pullback"') or false
end

---@param value any
---@return any
local function copy(value)
  if type(value) ~= "table" then return value end
  local result = {}
  for key, item in pairs(value) do result[key] = copy(item) end
  return result
end

---What a result is made from.
---@class qdp.Differentiated
---@field kind string "states", "gram", or a measurement's name
---@field encoder qdp.Encoder
---@field x qdp.Buffer|table
---@field y? qdp.Buffer|table
---@field what? any the words or the qubits, as native.measure takes them
---@field given table the call's options

---@param call qdp.Differentiated
---@param forward fun(x: qdp.Buffer, y: qdp.Buffer?, given: table, states: qdp.Buffer?): qdp.Buffer makes the result
---@return qdp.Buffer result
---@return qdp.Pullback
function pullback.around(call, forward)
  local kind, encoder, given = call.kind, call.encoder, options.joined(call.given)
  local held, versions = { weights = given.weights, x = call.x, y = call.y }, {}
  options.value(held.weights, "Buffer|table|nil", 'option "weights"')
  for _, name in ipairs(INPUTS) do
    if held[name] or name == "x" then held[name], versions[name] = native.hold(held[name]) end
  end
  given.weights, given.pullback = held.weights, nil
  native.pullback(kind, encoder, held.x, call.what, given, held.y)
  local states = kind ~= "states" and kind ~= "gram" and native.room_for_states(encoder, held.x, given) or nil
  local stamp = states and native.stamp_of_states(given)
  local result = forward(held.x, held.y, given, states)
  local what = copy(call.what)
  given.stream, given.out = nil, nil

  return result, function(cotangent, how)
    options.value(cotangent, "Buffer|table", "the result's gradient")
    if type(how) == "table" and how[1] ~= nil then
      options.fail("a pullback takes one gradient; give its two parts as "
        .. 'qdp.buffer(real, { imag = imag, dtype = "complex128" })')
    end
    how = options.check(how, RULES, "pullback")
    local out = options.check(how.out, OUT_RULES, "pullback: `out`")
    for _, name in ipairs(INPUTS) do
      if held[name] and native.buffer_version(held[name]) ~= versions[name] then
        options.fail("the buffer that holds %s has been written to since the result was made, so this pullback is "
          .. "out of date: call it before that write, or give the call a copy",
          name == "weights" and "the weights" or name)
      end
    end
    local kept = states and stamp == native.stamp_of_states(how) and states or nil
    local found = { native.pullback(kind, encoder, held.x, what, given, held.y, cotangent, how, out, kept) }
    if states then states:free() end
    states = nil
    local grads = {}
    for i, name in ipairs(INPUTS) do
      grads[name] = found[i] and (out[name] or found[i])
      if found[i] and out[name] then found[i]:free() end
    end
    return grads
  end
end

---`encoder:encode` with a pullback. runtime/bind/encoder.c calls it.
---@param encoder qdp.Encoder
---@param x qdp.Buffer|table
---@param given table
---@return qdp.Buffer states
---@return qdp.Pullback
function pullback.encode(encoder, x, given)
  return pullback.around({ kind = "states", encoder = encoder, x = x, given = given },
    function(rows, _, rest) return (encoder:encode(rows, rest)) end)
end

return pullback
