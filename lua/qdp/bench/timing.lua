-- The benchmark's timers. Each gives the median of several runs, after one warm-up run.

local native = require "qdp.native"

local timing = {}

-- A span is the work between two events. A shorter one than this would mostly measure the events themselves.
local SHORTEST_SPAN_MS, MOST_CALLS_A_SPAN = 0.2, 100

---@param values number[] it is sorted in place
---@return number
function timing.median(values)
  table.sort(values)
  return (values[math.floor((#values + 1) / 2)] + values[math.floor(#values / 2) + 1]) / 2
end

---The milliseconds that the device spends on the work that one call of `enqueue` puts on `stream`. All the spans are
---enqueued before the first wait, so the device does not idle between them.
---@param run qdp.BenchRun
---@param stream qdp.Stream
---@param enqueue fun()
---@return number
function timing.on_device(run, stream, enqueue)
  local function measure(spans, calls)
    local events, times = {}, {}
    for i = 0, spans do events[i] = run.device:event { timing = true } end
    enqueue()
    stream:record(events[0])
    for i = 1, spans do
      for _ = 1, calls do enqueue() end
      stream:record(events[i])
    end
    stream:synchronize()
    for i = 1, spans do times[i] = events[i - 1]:elapsed(events[i]) / calls end
    return timing.median(times)
  end
  local calls = math.min(math.ceil(SHORTEST_SPAN_MS / measure(1, 1)), MOST_CALLS_A_SPAN)
  return measure(run.repeats, calls)
end

---The wall-clock milliseconds of each of the bodies. They take turns, so that if the disk or the processor slows down,
---all of them are slowed alike.
---@param run qdp.BenchRun
---@param ... fun()
---@return number ...
function timing.on_host(run, ...)
  local bodies, times, medians = { ... }, {}, {}
  for i, body in ipairs(bodies) do
    body()
    times[i] = {}
  end
  for turn = 1, math.min(run.repeats, 3) do
    for i, body in ipairs(bodies) do
      local start = native.now()
      body()
      times[i][turn] = (native.now() - start) * 1000
    end
  end
  for i = 1, #bodies do medians[i] = timing.median(times[i]) end
  return unpack(medians)
end

return timing
