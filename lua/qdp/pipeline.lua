-- qdp.run and qdp.batches: checks a job, and puts it in the form that runtime/bind/pipeline_job.c reads.

local definitions = require "qdp.definitions"
local encoder = require "qdp.encoder"
local files = require "qdp.files"
local native = require "qdp.native"
local options = require "qdp.options"
local scaler = require "qdp.scaler"
local settings = require "qdp.settings"

local pipeline = {}

---@type table<string, qdp.Rule>
local BATCHES_RULES = {
  source = { "Source|string|Buffer|table|function", required = true },
  encoder = { "Encoder|table|string", required = true },
  scale = "table|Scaler|string",
  batch = { "integer", min = 1 },
  streams = { "integer", min = 1, max = 64 },
  drop_last = "boolean",
  shuffle = { "integer|boolean", min = 0 },
  shard = "table|boolean",
}

---The keys of `qdp.run`.
---@type table<string, qdp.Rule>
pipeline.rules = {
  map = "function",
  output = "string",
  labels = "string",
  resume = "boolean",
  checkpoint = { "number", min = 0 },
}
for name, rule in pairs(BATCHES_RULES) do pipeline.rules[name] = rule end

---What to say of a key that stands in a job, but is one of its source's or its encoder's.
---@param key any
---@return string?
function pipeline.misplaced(key)
  local owner = (key == "path" or files.rules[key]) and "source" or definitions.SPEC_RULES[key] and "encoder"
  return owner and ('"%s" belongs inside "%s"'):format(key, owner) or nil
end

---@param given any
---@param rules table<string, qdp.Rule>
---@param context string
---@return table<string, any>
local function check_job(given, rules, context)
  for _, key in ipairs(type(given) == "table" and options.names(given) or {}) do
    if pipeline.misplaced(key) then options.fail("%s: %s", context, pipeline.misplaced(key)) end
  end
  return options.check(given, rules, context)
end

---@param described table the path, beside the options of `qdp.open`
---@return qdp.Source
function pipeline.open_described(described)
  local rest = {}
  for key, value in pairs(described) do rest[key] = value end
  rest.path = nil
  return files.open(described.path, rest)
end

---@param prepared table
---@param source any
local function set_source(prepared, source)
  if type(source) == "string" then source = files.open(source) end
  if type(source) == "table" and source.path ~= nil then source = pipeline.open_described(source) end
  if type(source) == "table" and next(source) == nil then source = function() end end -- no rows, and so no width
  if options.type(source) == "Source" then
    files.report_guesses(source)
    prepared.source = source
  elseif type(source) == "function" then
    prepared.produce = source
  else
    prepared.data = source
  end
end

---@param prepared table
---@param scale? qdp.ScaleOptions|qdp.Scaler|string
local function set_scale(prepared, scale)
  if scale then prepared.scaler, prepared.scale = scaler.resolve(scale) end
end

---A shard's index and count, given in that order or by name.
---@param shard qdp.Shard
---@return integer index
---@return integer count
function pipeline.check_shard(shard)
  local named = shard
  if shard[1] ~= nil then
    options.value(shard, { "list", length = 2 }, "a shard")
    named = { index = shard[1], count = shard[2] }
  end
  local checked = options.check(named, {
    index = { "integer", min = 0, required = true },
    count = { "integer", min = 1, required = true },
  }, "shard")
  return checked.index, checked.count
end

---The text of a function, by which a resumed job knows its map. Bytecode stands in where the text
---is gone, as at a prompt.
---@param map function
---@return string
local function source_text(map)
  local info = debug.getinfo(map, "S")
  if info.what == "C" then return "a C function" end
  local text = not info.source:find("^[@=]") and info.source or nil
  local file = info.source:find("^@") and io.open(info.source:sub(2), "rb")
  if file then
    text = file:read("*a")
    file:close()
  end
  local lines, number = {}, 0
  for line in (text and text .. "\n" or ""):gmatch("(.-)\r?\n") do
    number = number + 1
    if number >= info.linedefined and number <= info.lastlinedefined then lines[#lines + 1] = line end
  end
  return ((#lines > 0 and table.concat(lines, "\n") or string.dump(map, true)):gsub("%z", "\\0"))
end

---@param job table<string, any> checked
---@return table
local function prepare(job)
  if job.shuffle == true then options.fail('option "shuffle" is a seed, such as 1, not true') end
  local prepared = {
    encoder = encoder.new(job.encoder),
    batch = job.batch,
    streams = job.streams,
    drop_last = job.drop_last,
    shuffle = job.shuffle or nil,
  }
  if type(job.shard) == "table" then prepared.shard_index, prepared.shard_count = pipeline.check_shard(job.shard) end
  prepared.follow_launcher = job.shard == true
  set_scale(prepared, job.scale)
  set_source(prepared, job.source)
  return prepared
end

---@param given qdp.Job
---@param context string
---@param run fun(prepared: table): table, string
---@return qdp.Report
local function report_of(given, context, run)
  local job = check_job(given, pipeline.rules, context)
  if settings.shard ~= nil and job.shard ~= false then job.shard = settings.shard end
  if job.shard == nil then job.shard = true end
  if settings.resume and (job.output or job.labels) then job.resume = true end
  local prepared = prepare(job)
  prepared.output, prepared.labels, prepared.resume = job.output, job.labels, job.resume
  prepared.map, prepared.map_source = job.map, job.map and source_text(job.map)
  prepared.checkpoint_seconds = job.checkpoint == 0 and -1 or job.checkpoint
  local report, text = run(prepared)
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
  local prepared = prepare(check_job(job, BATCHES_RULES, "qdp.batches"))
  local running = native.batches(prepared)
  return setmetatable({ close = function() running:close() end }, {
    __name = "Batches",
    __call = function() return running:next(prepared) end,
  })
end

return pipeline
