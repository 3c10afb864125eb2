-- What a study found, as a table with notes, as JSON and as a plot.

local json = require "qdp.json"
local native = require "qdp.native"
local options = require "qdp.options"
local split = require "qdp.models.split"
local terminal = require "qdp.display.terminal"

local report = {}

---@param study qdp.Study
---@return string
local function score_name(study)
  return study.data.classes and "accuracy" or "R squared"
end

local MOST_NAMED_CLASSES = 6

---The classes, and the accuracy that needs no features.
---@param classes qdp.StudyClass[]
---@param rows integer
---@return string
local function class_line(classes, rows)
  local parts, largest = {}, 0
  for i, class in ipairs(classes) do
    parts[i] = #classes <= MOST_NAMED_CLASSES and ("%s (%d)"):format(terminal.printable(class.label), class.rows) or nil
    largest = math.max(largest, class.rows)
  end
  return ("%d classes%s; always guessing the largest scores %.3f"):format(#classes,
    parts[1] and ": " .. table.concat(parts, ", ") or "", largest / rows)
end

---@param study qdp.Study
---@return string
local function heading(study)
  local data, counted = study.data, options.counted
  local used = #data.train.rows + #data.test.rows
  return ("%s: %s%s of %s\n%s\n%s of %s: %d folds of %d training rows, and %s"):format(
    terminal.printable(data.path), used < data.count and used .. " of " or "", counted(data.count, "row"),
    counted(data.width, "column"),
    data.classes and class_line(data.classes, used) or "real targets; always guessing their mean scores 0",
    score_name(study), data.classes and "an svm" or "ridge regression", #data.folds, #data.train.rows,
    counted(#data.test.rows, "test row"))
end

---@param outcome qdp.Outcome
---@return string[]
local function cells_of(outcome)
  local candidate, best, lead = outcome.candidate or {}, outcome.best, outcome.lead
  return {
    terminal.printable(outcome.name),
    tostring(candidate.qubits or ""),
    (candidate.components and "PCA " or "") .. (candidate.width or ""),
    best and best.bandwidth and ("%g"):format(best.bandwidth) or "",
    best and ("%g"):format(best.penalty) or "",
    best and ("%.3f ± %.3f"):format(best.mean, best.error) or "failed",
    best and ("%.3f"):format(outcome.test) or "",
    lead and ("%+.3f ± %.3f"):format(lead.mean, lead.error):gsub("^%-0%.000", "+0.000") or "",
  }
end

---The table, under three lines that say what was done.
---@param study qdp.Study
---@return string
function report.text(study)
  local rows = {
    { "encoding", "qubits", "features", "bandwidth", study.penalty_name, "validation", "test", "over rbf" },
  }
  for i, outcome in ipairs(study.outcomes) do rows[i + 1] = cells_of(outcome) end
  local widths, lines = {}, { heading(study), "" }
  for _, cells in ipairs(rows) do
    for j, cell in ipairs(cells) do widths[j] = math.max(widths[j] or 0, terminal.length(cell)) end
  end
  for _, cells in ipairs(rows) do
    for j, cell in ipairs(cells) do cells[j] = terminal.pad(cell, j == 1 and -widths[j] or widths[j]) end
    lines[#lines + 1] = table.concat(cells, "  "):gsub(" +$", "")
  end
  return table.concat(lines, "\n")
end

---A line for each distinct failure.
---@param study qdp.Study
---@return string[]
function report.failures(study)
  local lines = {}
  for _, outcome in ipairs(study.outcomes) do
    local messages, bandwidths = {}, {}
    for _, failure in ipairs(outcome.failures) do
      if not bandwidths[failure.message] then messages[#messages + 1] = failure.message end
      bandwidths[failure.message] = bandwidths[failure.message] or {}
      table.insert(bandwidths[failure.message], failure.bandwidth or nil)
    end
    for _, message in ipairs(messages) do
      local list = table.concat(bandwidths[message], ", ")
      lines[#lines + 1] = ("%s%s: %s"):format(outcome.name, list ~= "" and " at bandwidth " .. list or "", message)
    end
  end
  return lines
end

---The best validation score at each bandwidth.
---@param outcome qdp.Outcome
---@return number[] bandwidths
---@return number[] scores
local function curve(outcome)
  local bandwidths, scores = {}, {}
  for _, trial in ipairs(outcome.trials) do
    if bandwidths[#bandwidths] ~= trial.bandwidth then bandwidths[#bandwidths + 1] = trial.bandwidth end
    scores[#bandwidths] = math.max(scores[#bandwidths] or -math.huge, trial.mean)
  end
  return bandwidths, scores
end

---A line for each encoding whose score was still rising at an end of the bandwidths.
---@param study qdp.Study
---@return string[]
function report.advice(study)
  local lines = {}
  for _, outcome in ipairs(study.outcomes) do
    local best, bandwidths, scores = outcome.best, curve(outcome)
    local is_first = best and best.bandwidth == bandwidths[1]
    local inner = best and (is_first and 2 or best.bandwidth == bandwidths[#bandwidths] and #bandwidths - 1)
    local tried_all = best and outcome.candidate.qubits and #bandwidths == #outcome.candidate.bandwidths
    if best and tried_all and scores[inner] and best.mean - scores[inner] > best.error then
      lines[#lines + 1] = ("%s did best at its %s bandwidth, %g; --bandwidths can try %s ones"):format(outcome.name,
        is_first and "smallest" or "largest", best.bandwidth, is_first and "smaller" or "larger")
    end
  end
  return lines
end

---@param study qdp.Study
---@param trial qdp.Trial
---@return table<string, any>
local function described_trial(study, trial)
  return {
    bandwidth = trial.bandwidth or json.null,
    [study.penalty_name] = trial.penalty,
    fold_scores = trial.scores,
    validation = trial.mean,
    validation_error = trial.error,
  }
end

---@param study qdp.Study
---@param outcome qdp.Outcome
---@return table<string, any>
local function described_outcome(study, outcome)
  local candidate, best, lead = outcome.candidate or {}, outcome.best, outcome.lead
  local result = options.joined(best and described_trial(study, best) or {}, {
    name = native.to_utf8(outcome.name),
    baseline = outcome.candidate ~= nil and not candidate.qubits,
    spec = candidate.spec,
    qubits = candidate.qubits,
    features = candidate.width,
    components = candidate.components or json.null,
    test = best and outcome.test or json.null,
    over_rbf = lead and lead.mean,
    over_rbf_error = lead and lead.error,
    trials = json.array {},
    failures = json.array {},
  })
  if best and result.baseline then result.gamma = best.bandwidth ^ 2 end
  for i, trial in ipairs(outcome.trials) do result.trials[i] = described_trial(study, trial) end
  for i, failure in ipairs(outcome.failures) do
    result.failures[i] = { bandwidth = failure.bandwidth or json.null, message = native.to_utf8(failure.message) }
  end
  return result
end

---Everything that is needed to repeat the study elsewhere. docs/studies.md lists the keys.
---@param study qdp.Study
---@return string
function report.json(study)
  local data, classes, folds, results = study.data, {}, {}, {}
  for i, class in ipairs(data.classes or {}) do
    local label = class.label
    classes[i] = { label = type(label) == "string" and native.to_utf8(label) or label, rows = class.rows }
  end
  for i, positions in ipairs(data.folds) do folds[i] = split.take(data.train.rows, positions) end
  for i, outcome in ipairs(study.outcomes) do results[i] = described_outcome(study, outcome) end
  return json.encode {
    source = native.to_utf8(data.path),
    rows = data.count,
    columns = data.width,
    model = data.classes and "svm" or "ridge",
    score = data.classes and "accuracy" or "r2",
    classes = classes[1] and classes,
    offset = not data.classes and study.offset or nil,
    scale = study.settings.scale,
    seed = study.settings.seed,
    split = { train = data.train.rows, test = data.test.rows, folds = folds },
    results = results,
    device = native.device().name,
    seconds = study.seconds,
  }
end

local MOST_CURVES = 40

---The validation score against the bandwidth, as the arguments of `qdp.plot`. An encoding that has no bandwidth is a
---level line. Nil if nothing has a score.
---@param study qdp.Study
---@return qdp.Points[]? series
---@return qdp.PlotOptions
function report.plot(study)
  local series, baselines, low, high = {}, 0, math.huge, 0
  for _, outcome in ipairs(study.outcomes) do
    baselines = baselines + (outcome.candidate and not outcome.candidate.qubits and 1 or 0)
    for _, trial in ipairs(outcome.trials) do
      if trial.bandwidth then low, high = math.min(low, trial.bandwidth), math.max(high, trial.bandwidth) end
    end
  end
  for _, outcome in ipairs(study.outcomes) do
    local name, x, y = outcome.name, curve(outcome)
    if y[1] and not x[1] then x, y = { math.min(low, high), high }, { y[1], y[1] } end
    if y[1] and baselines > 1 and not outcome.candidate.qubits then name = name .. " on " .. outcome.candidate.width end
    for i, value in ipairs(y) do y[i] = math.max(value, -1) end -- R squared has no lower bound
    if y[1] and #series < MOST_CURVES then series[#series + 1] = { name = name, x = x, y = y } end
  end
  return series[1] and series, {
    kind = "line", title = study.data.path:match("[^/]*$"), x_label = "bandwidth", log_x = true,
    y_label = "validation " .. score_name(study),
  }
end

return report
