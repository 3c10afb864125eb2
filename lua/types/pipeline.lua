---@meta _

---@class qdp
local qdp = {}

---Gives the next rows and, if there are any, their labels. It gives nil at the end.
---@alias qdp.SourceFunction fun(): (qdp.Buffer|table)?, (number|string)[]?

---One process's share of the rows: `{ 3, 8 }` or `{ index = 3, count = 8 }`.
---@class qdp.Shard
---@field index? integer counted from 0, like a rank
---@field count? integer

---What a job measures: `"bloch"`, `"probabilities"`, `{ expectation = words }` or `{ probabilities = qubits }`.
---@alias qdp.Measure "bloch"|"probabilities"|{ expectation: qdp.Words }|{ probabilities: integer[] }

---What `qdp.batches` takes.
---@class qdp.BatchesJob
---@field source qdp.Source|string|qdp.Buffer|table|qdp.SourceFunction a source, a path, rows, or a function
---@field encoder qdp.Encoder|qdp.Spec|string the states are made on its device
---@field scale? qdp.ScaleOptions|qdp.Scaler|string a method or options to fit, a scaler, or a `.dlpack` file with one
---@field batch? integer rows a batch; chosen if left out
---@field streams? integer batches under way at once, each on a stream of its own (3)
---@field drop_last? boolean leaves out a last batch that is not full
---@field shuffle? integer|false a seed; mixes all rows where the source has random access, else windows of 256 MiB
---@field shard? qdp.Shard|boolean a share of the rows; true is the launcher's, as `qdp.run` takes under MPI or srun
---@field measure? qdp.Measure gives this in place of the states, which are then never held for a whole batch

---What `qdp.run` takes.
---@class qdp.Job: qdp.BatchesJob
---@field map? fun(states: qdp.Buffer, batch: qdp.Batch): (qdp.Buffer|table)? gives a row to write for each row
---@field map_ignore? string[] variables of `map` that have no effect on its results, which `resume` does not compare
---@field output? string the file to write; it appears only when it is whole
---@field labels? string a `.csv` or `.npy` file for the labels, in the output's order
---@field resume? boolean goes on from the last checkpoint, if there is one
---@field checkpoint? number seconds between checkpoints, 0 for every batch; chosen if left out

---What comes with a batch's states.
---@class qdp.Batch
---@field rows integer how many it has
---@field first integer the number of its first row in the whole source
---@field indices integer[] that of each row
---@field labels? (number|string)[] where the source has labels
---@field bad_rows integer[] with `bad_rows = "nan"`, the source's rows that became NaN
---@field stream qdp.Stream for work on the states; until the next batch is asked for, nothing else waits on it

---How long each stage was busy, in seconds.
---@class qdp.StageSeconds
---@field read number reading into pinned memory, and for a direct read the upload too
---@field upload number from the host to a GPU
---@field encode number scaling and encoding
---@field map number in `map`, and in the work that it put on the batch's stream
---@field download number from a GPU to the host
---@field write number writing and syncing

---What a job did. It prints as a summary. A dry run's has the fields up to `host_memory`.
---@class qdp.Report
---@field device string the device's name
---@field qubits integer of each state
---@field rows integer of this shard, resumed ones included; nil in a dry run of a function or a pipe
---@field first integer where the shard's rows start in the whole job
---@field shard? qdp.Shard with `index` and `count`, where the job was sharded
---@field batch integer rows in a full batch
---@field streams integer batches under way at once
---@field output? string the file written, with the shard in its name
---@field labels? string likewise
---@field input_bytes number of the rows in memory
---@field state_bytes number of all states
---@field output_bytes number of the rows written; nil in a dry run with a `map`
---@field device_memory number the most bytes that the job holds on its device, its `map` aside
---@field host_memory number likewise on the host
---@field seconds number from start to end
---@field stages qdp.StageSeconds where the time went
---@field overlap number seconds that the stages saved by running at once
---@field bound string the busiest stage
---@field bad_rows integer[] with `bad_rows = "nan"`, the source's rows that became NaN
---@field resumed_rows integer kept from an earlier run
---@field scaler? qdp.Scaler the one that was applied

---Encodes a source batch by batch, and writes the states, or what `map` makes of them, to `output`.
---Reading, copying, encoding and writing overlap, and memory depends on the batch alone.
---
---    print(qdp.run { source = "iris.npy", encoder = { encoding = "angle" }, output = "iris.dlpack" })
---@param job qdp.Job
---@return qdp.Report
function qdp.run(job) end

---Checks a job and reports its rows, its output's size and the memory it needs. Nothing is written.
---@param job qdp.Job
---@return qdp.Report
function qdp.dry_run(job) end

---A loop's batches. Calling it gives the next states and their batch, or nil at the end.
---@class qdp.Batches
---@overload fun(): qdp.Buffer, qdp.Batch
local Batches = {}

---Stops the prefetching and frees what it holds. A loop that is left early does this when collected.
function Batches:close() end

---Gives a source's states batch by batch, while the next batches are on their way.
---The states stay valid for as long as they are referred to.
---
---    for states, batch in qdp.batches { source = source, encoder = encoder, batch = 256 } do end
---@param job qdp.BatchesJob
---@return qdp.Batches
function qdp.batches(job) end

---Writes rows to one file, in the background.
---@class qdp.Writer
local Writer = {}

---Adds rows, as they are now: the buffer may be reused at once. All must have one dtype and row shape.
---@param rows qdp.Buffer|table
---@param options? qdp.OnStream
---@return qdp.Writer self
function Writer:append(rows, options) end

---Waits for the writes, and gives the file its name. It raises a bad row among what was appended.
function Writer:close() end

---Ends the writer and leaves no file.
function Writer:abort() end

---Starts a file to which rows are appended. It appears on `close`; the format goes by the name.
---@param path string
---@return qdp.Writer
function qdp.writer(path) end
