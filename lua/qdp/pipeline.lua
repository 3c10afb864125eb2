-- qdp.run and qdp.batches: checks a job, and puts it in the form that runtime/bind/pipeline_job.c reads.

local definitions = require "qdp.definitions"
local encoder = require "qdp.encoder"
local files = require "qdp.files"
local map_identity = require "qdp.map_identity"
local native = require "qdp.native"
local option_tables = require "qdp.option_tables"
local options = require "qdp.options"
local settings = require "qdp.settings"

local pipeline = {}

local SOURCE = { "Source|string|Buffer|table|function", required = true }
local ENCODER = { "Encoder|table|string", required = true }
local BATCHES_RULES = option_tables.rules("batches", { source = SOURCE, encoder = ENCODER })
local RUN_RULES = option_tables.rules("run",
  { source = SOURCE, encoder = ENCODER, map = "function", map_ignore = { "list", of = "string" } })

---The message for a key of the source or the encoder that was put into the job itself.
---@param key any
---@return string?
function pipeline.misplaced(key)
  local owner = (key == "path" or files.rules[key]) and "source" or definitions.SPEC_RULES[key] and "encoder"
  return owner and ('"%s" belongs inside "%s"'):format(key, owner) or nil
end

---@param described table the path, beside the options of `qdp.open`
---@return qdp.Source
function pipeline.open_described(described)
  local rest = options.joined(described)
  rest.path = nil
  return files.open(described.path, rest)
end

---Checks a job's keys, and gives a copy whose rows are under `source`, `produce` or `data`.
---@param given any
---@param rules table<string, qdp.Rule>
---@param context string
---@return table<string, any>
local function check_job(given, rules, context)
  for _, key in ipairs(type(given) == "table" and options.names(given) or {}) do
    if pipeline.misplaced(key) then options.fail("%s: %s", context, pipeline.misplaced(key)) end
  end
  local job = options.check(given, rules, context)
  local source = job.source
  job.encoder, job.source = encoder.new(job.encoder), nil
  if type(source) == "string" then source = files.open(source) end
  if type(source) == "table" and source.path ~= nil then source = pipeline.open_described(source) end
  if type(source) == "table" and next(source) == nil then source = function() end end -- no rows, and so no width
  if options.type(source) == "Source" then
    files.report_guesses(source)
    job.source = source
  elseif type(source) == "function" then
    job.produce = source
  else
    job.data = source
  end
  return job
end

---@param given qdp.Job
---@param context string
---@param run fun(job: table): table, string
---@return qdp.Report
local function report_of(given, context, run)
  local job = check_job(given, RUN_RULES, context)
  if settings.shard ~= nil and job.shard ~= false then job.shard = settings.shard end
  if job.shard == nil then job.shard = native.shards_by_default() end
  if settings.resume and (job.output or job.labels) then job.resume = true end
  if job.map and (job.output or job.labels) then
    job.map_source = map_identity.source(job.map)
    -- Other jobs have no checkpoint.
    if job.resume or job.source then job.map_variables = map_identity.variables(job.map, job.map_ignore or {}) end
  end
  local report, text = run(job)
  return setmetatable(report, { __name = "Report", __tostring = function() return text end })
end

---`qdp.run`.
---@param job qdp.Job
---@return qdp.Report
function pipeline.run(job)
  return report_of(job, "qdp.run", native.run)
end

---`qdp.dry_run`.
---@param job qdp.Job
---@return qdp.Report
function pipeline.dry_run(job)
  return report_of(job, "qdp.dry_run", native.dry_run)
end

---`qdp.batches`.
---@param job qdp.BatchesJob
---@return qdp.Batches
function pipeline.batches(job)
  local checked = check_job(job, BATCHES_RULES, "qdp.batches")
  local running = native.batches(checked)
  return setmetatable({ close = function() running:close() end }, {
    __name = "Batches",
    __call = function() return running:next(checked) end,
  })
end

return pipeline
