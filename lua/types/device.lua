---@meta _

---The qdp library, which `require "qdp"` gives.
---@class qdp
---@field version string The library's version, such as "0.2.0".
local qdp = {}

---Seconds on a monotonic clock, for timing on the host.
---@return number
function qdp.now() end

---The device of that name: "cpu", "cuda" or "cuda:1". With no name it is the one that `--device`
---names, else `QDP_DEVICE`, else the first GPU, else the CPU. A GPU that is asked for and missing is
---an error.
---@param name? string|qdp.Device
---@return qdp.Device
function qdp.device(name) end

---The CPU, then every GPU.
---@return qdp.Device[]
function qdp.devices() end

---The CPU or one GPU. Its name serves wherever a device is expected.
---@class qdp.Device
---@field name string "cpu" or "cuda:0".
---@field model string The maker's name for it.
local Device = {}

---@class qdp.StreamOptions
---@field priority? integer As in CUDA, a lower number runs sooner. The default is 0.

---Opens a stream, a queue whose work runs in order and alongside that of other streams.
---@param options? qdp.StreamOptions
---@return qdp.Stream
function Device:stream(options) end

---Borrows a stream that stays its owner's: a `cudaStream_t`, or the `handle` of an open qdp stream.
---On a GPU, 0 and 1 are the legacy default stream and 2 is the calling thread's.
---@param handle integer|ffi.cdata*|lightuserdata
---@return qdp.Stream
function Device:wrap_stream(handle) end

---@class qdp.EventOptions
---@field timing? boolean Whether `elapsed` can be used on it.

---Makes an event, which marks a point in a stream once it is recorded.
---@param options? qdp.EventOptions
---@return qdp.Event
function Device:event(options) end

---Waits for all work on the device, and raises the oldest bad row that nobody has seen.
function Device:synchronize() end

---Collects garbage, waits for all work on the device, and gives cached memory back to the system.
function Device:trim() end

---Makes any allocation that would take `live_bytes` past the limit fail. Nil or 0 lifts the limit.
---@param bytes? number
function Device:set_memory_limit(bytes) end

---What a device holds now, and what it has done.
---@class qdp.DeviceStats
---@field live_bytes integer Held by buffers and scratch arenas.
---@field peak_bytes integer The most that `live_bytes` has been since the last `trim`.
---@field pinned_bytes integer The part of the CPU's `live_bytes` that is page-locked.
---@field limit_bytes integer The memory limit, or 0.
---@field free_bytes integer What can still be allocated.
---@field total_bytes integer All of the device's memory.
---@field live_streams integer Streams that are open.
---@field events_created integer Events made so far. They are reused, so it levels off.
---@field scratch_overflows integer How often a stream's scratch arena was too small.

---The device's memory and counters.
---@return qdp.DeviceStats
function Device:stats() end

---A queue of work on one device. A call that is given one only enqueues. Buffers order their own use
---between streams, so no wait has to be written.
---@class qdp.Stream
---@field device qdp.Device The device that it belongs to.
---@field handle integer The `cudaStream_t` on a GPU, for other libraries and for `wrap_stream`.
local Stream = {}

---Makes later work on this stream wait for an event, or for all that another stream holds now. The
---host does not wait.
---@param other qdp.Event|qdp.Stream
---@return qdp.Stream self
function Stream:wait(other) end

---Marks the end of the work enqueued so far, in the event given or in a new one.
---@param event? qdp.Event
---@return qdp.Event
function Stream:record(event) end

---Whether all its work has run. Never waits.
---@return boolean
function Stream:done() end

---Waits for its work, and raises the oldest unseen bad row behind that work.
function Stream:synchronize() end

---Keeps the stream busy for a while, to test that code is ordered.
---@param milliseconds number
---@return qdp.Stream self
function Stream:delay(milliseconds) end

---Calls `body` and records the work that it gives this stream, without running any. The body may
---not wait for that work.
---@param body fun(stream: qdp.Stream)
---@return qdp.Graph
function Stream:capture(body) end

---Ends the handle without waiting. Work that is enqueued still runs.
function Stream:close() end

---A point in a stream. One that was never recorded counts as done.
---@class qdp.Event
---@field device qdp.Device The device that it belongs to.
local Event = {}

---Whether the work before it has run. Never waits.
---@return boolean
function Event:done() end

---Waits for the work before it.
function Event:synchronize() end

---Waits for both events, and gives the milliseconds from this one to the other. Both need `timing`.
---@param later qdp.Event
---@return number
function Event:elapsed(later) end

---Gives the event back for reuse, without waiting for the collector.
function Event:close() end

---Captured work that can be run again and again. It keeps alive every buffer that it touches.
---@class qdp.Graph
local Graph = {}

---Enqueues the work, by default on the stream that it was captured from. It reads what its input
---buffers hold by then, and is ordered like any other use of them.
---@param options? qdp.OnStream
function Graph:launch(options) end

---Lets go of the graph and its buffers. A launch that is enqueued still runs.
function Graph:close() end
