-- A study: finds each kernel's best setting by cross-validation, and scores that one on the held-out rows.

local Data = require "qdp.study.data"
local candidates = require "qdp.study.candidates"
local native = require "qdp.native"
local options = require "qdp.options"
local ridge = require "qdp.models.ridge"
local settings = require "qdp.study.settings"
local svm = require "qdp.models.svm"

local study = {}

---One bandwidth with one value of C or alpha.
---@class qdp.Trial
---@field bandwidth number|false
---@field penalty number
---@field scores number[] by fold
---@field mean number
---@field error number the standard error of that mean

---@class qdp.Outcome
---@field name string
---@field candidate? qdp.Candidate nil if the encoding does not fit the data
---@field trials qdp.Trial[]
---@field failures { bandwidth: number|false|nil, message: string }[]
---@field best? qdp.Trial nil if there is no score
---@field test? number
---@field row_scores? number[] whose mean is `test`
---@field lead? { mean: number, error: number } over the baseline, on the test rows

---@class qdp.Study
---@field data qdp.StudyData
---@field settings qdp.StudySettings
---@field penalty_name "C"|"alpha"
---@field penalties number[]
---@field offset number is taken from ridge's targets, since that model has no intercept
---@field outcomes qdp.Outcome[] the best first
---@field seconds number

---@param values number[]
---@return number mean
---@return number error its standard error
local function mean_and_error(values)
  local sum, squares = 0, 0
  for _, value in ipairs(values) do sum = sum + value end
  for _, value in ipairs(values) do squares = squares + (value - sum / #values) ^ 2 end
  return sum / #values, math.sqrt(squares / math.max(#values - 1, 1) / #values)
end

---@param self qdp.Study
---@param part qdp.StudyPart
---@return qdp.Label[]
local function targets_of(self, part)
  if self.data.classes then return part.labels end
  local targets = {}
  for i, label in ipairs(part.labels) do targets[i] = label - self.offset end
  return targets
end

---Calls a function, and notes its failure in the outcome, so that the rest of the study is not lost.
---@param outcome qdp.Outcome
---@param bandwidth number|false|nil
---@param work function
---@return boolean done
local function attempt(outcome, bandwidth, work)
  local done, problem = pcall(work)
  if done then return true end
  if native.interrupted() then error(problem, 0) end
  table.insert(outcome.failures, { bandwidth = bandwidth, message = tostring(problem) })
  return false
end

---A Gram matrix of some rows against the training rows. An error names a bad row by its number in the file.
---@param self qdp.Study
---@param candidate qdp.Candidate
---@param bandwidth number|false
---@param x qdp.Buffer
---@param train? qdp.Buffer makes `x` the test rows
---@return qdp.Buffer
local function gram_of(self, candidate, bandwidth, x, train)
  local done, result = pcall(candidate.gram, bandwidth, x, train)
  if done then return result end
  local _, row = native.data_fault(result)
  if not row then error(result, 0) end
  local in_file = (train and self.data.test or self.data.train).rows[row] or row
  local advice = not bandwidth and self.settings.scale ~= "none"
    and " (after scaling; --scale none keeps the file's values)"
  error(tostring(result):gsub("row " .. row .. "%f[%D]", "row " .. in_file, 1) .. (advice or ""), 0)
end

---Adds the scores on some folds to the trials. A penalty whose model fails is dropped, and the others go on.
---@param self qdp.Study
---@param outcome qdp.Outcome
---@param trials qdp.Trial[]
---@param gram qdp.Buffer
---@param folds integer[][]
---@return qdp.Trial[] left
local function add_scores(self, outcome, trials, gram, folds)
  local model, penalties = self.data.classes and svm or ridge, {}
  for i, trial in ipairs(trials) do penalties[i] = trial.penalty end
  local function run()
    for i, scores in ipairs(model.validate(gram, targets_of(self, self.data.train), folds, penalties)) do
      for _, value in ipairs(scores) do table.insert(trials[i].scores, value) end
    end
  end
  if attempt(outcome, trials[1].bandwidth, run) then return trials end
  if #trials == 1 then return {} end
  table.remove(outcome.failures)
  local left = {}
  for _, trial in ipairs(trials) do left[#left + 1] = add_scores(self, outcome, { trial }, gram, folds)[1] end
  return left
end

---Components that were fitted on a fold's own rows would flatter its score, so with PCA each fold has its own
---features and Gram matrix. Otherwise one matrix serves them all.
---@param self qdp.Study
---@param outcome qdp.Outcome
---@param bandwidth number|false
local function validate(self, outcome, bandwidth)
  local data, candidate, trials = self.data, assert(outcome.candidate), {}
  local components = candidate.components
  for i, penalty in ipairs(self.penalties) do trials[i] = { bandwidth = bandwidth, penalty = penalty, scores = {} } end
  for fold = 1, components and #data.folds or 1 do
    local gram = gram_of(self, candidate, bandwidth, (data:features(components, components and fold)))
    trials = add_scores(self, outcome, trials, gram, components and { data.folds[fold] } or data.folds)
    gram:free()
    if #trials == 0 then return end
  end
  for _, trial in ipairs(trials) do
    trial.mean, trial.error = mean_and_error(trial.scores)
    table.insert(outcome.trials, trial)
    if not outcome.best or trial.mean > outcome.best.mean + 1e-12 then outcome.best = trial end
  end
end

---Trains on all training rows with the best setting. Each test row's share of the score is kept, since two kernels
---are compared row by row.
---@param self qdp.Study
---@param outcome qdp.Outcome
local function score(self, outcome)
  local data, candidate, best = self.data, assert(outcome.candidate), assert(outcome.best)
  local train, test = data:features(candidate.components)
  local wanted, row_scores = targets_of(self, data.test), {}
  local gram = gram_of(self, candidate, best.bandwidth, train)
  local fit = data.classes and svm.fit or ridge.fit
  local model = fit(gram, targets_of(self, data.train), { [self.penalty_name] = best.penalty })
  gram:free()
  gram = gram_of(self, candidate, best.bandwidth, test, train)
  local predicted = model:predict(gram)
  if data.classes then
    for i, label in ipairs(wanted) do row_scores[i] = predicted[i] == label and 1 or 0 end
  else
    local variance = select(2, mean_and_error(wanted)) ^ 2 * (#wanted - 1)
    for i, value in ipairs(predicted:totable()) do
      row_scores[i] = variance > 0 and 1 - (value - wanted[i]) ^ 2 / variance or 0
    end
  end
  outcome.test, outcome.row_scores = model:score(gram, wanted), row_scores
  gram:free()
end

---@param self qdp.Study
---@param entry qdp.StudyEntry
---@param baselines table<integer, qdp.Candidate> by the number of components; it adds the one that the entry needs
---@return qdp.Outcome
local function new_outcome(self, entry, baselines)
  local outcome = { name = entry.name, trials = {}, failures = {} }
  attempt(outcome, nil, function()
    local candidate = candidates.of_encoding(entry, self.data, self.settings)
    local key = candidate.components or 0
    baselines[key] = baselines[key] or candidates.baseline(candidate, self.data)
    outcome.candidate, candidate.baseline = candidate, baselines[key]
  end)
  return outcome
end

---Searches each encoding, and then the baseline of each one that has a score.
---@param self qdp.Study
---@param advance fun() is called after each bandwidth, and after each test score
local function search(self, advance)
  local function step(outcome, bandwidth, work)
    local ok = attempt(outcome, bandwidth, function() work(self, outcome, bandwidth) end)
    collectgarbage()
    advance()
    return ok
  end
  local is_listed = {}
  for _, outcome in ipairs(self.outcomes) do -- this loop also reaches the baselines that it appends
    for _, bandwidth in ipairs(outcome.candidate and outcome.candidate.bandwidths or {}) do
      step(outcome, bandwidth, validate)
    end
    if outcome.best and not step(outcome, outcome.best.bandwidth, score) then outcome.best = nil end
    local baseline = outcome.best and outcome.candidate.baseline
    if baseline and not is_listed[baseline] then
      is_listed[baseline] = true
      table.insert(self.outcomes, { name = baseline.name, candidate = baseline, trials = {}, failures = {} })
    end
  end
end

---@param self qdp.Study
---@param entries qdp.StudyEntry[]
local function search_with_progress(self, entries)
  local baselines, total, done = {}, 0, 0
  for i, entry in ipairs(entries) do
    self.outcomes[i] = new_outcome(self, entry, baselines)
    total = total + (self.outcomes[i].candidate and #self.outcomes[i].candidate.bandwidths + 1 or 0)
  end
  for _, baseline in pairs(baselines) do total = total + #baseline.bandwidths + 1 end
  if total == 0 then return end
  local progress = native.progress(total)
  local finished, problem = pcall(search, self, function()
    done = done + 1
    progress:update(done)
  end)
  progress:close()
  if not finished then error(problem, 0) end
end

---Finds each encoding's lead over its baseline, and sorts by the validation score. The test rows choose nothing.
---@param outcomes qdp.Outcome[]
local function rank(outcomes)
  local outcome_of, place = {}, {}
  for i, outcome in ipairs(outcomes) do outcome_of[outcome.candidate or i], place[outcome] = outcome, i end
  for _, outcome in ipairs(outcomes) do
    local baseline = outcome.best and outcome_of[outcome.candidate.baseline]
    if baseline and baseline.best then
      local differences = {}
      for i, own in ipairs(outcome.row_scores) do differences[i] = own - baseline.row_scores[i] end
      outcome.lead = {}
      outcome.lead.mean, outcome.lead.error = mean_and_error(differences)
    end
  end
  table.sort(outcomes, function(a, b)
    local x, y = a.best and a.best.mean or -math.huge, b.best and b.best.mean or -math.huge
    return x > y or x == y and place[a] < place[b]
  end)
end

---@param source qdp.Source with labels
---@param entries qdp.StudyEntry[]
---@param given table<string, any> checked settings
---@return qdp.Study
function study.run(source, entries, given)
  local start, s = native.now(), settings.completed(given)
  local data = Data.new(source, s)
  local name, other = "C", "alpha"
  if not data.classes then name, other = other, name end
  if s[other] then options.fail("the model %s takes %s, not %s", data.classes and "svm" or "ridge", name, other) end
  local self = {
    data = data, settings = s, outcomes = {},
    penalty_name = name, penalties = s[name] or settings.USUAL_PENALTIES[name],
    offset = data.classes and 0 or mean_and_error(data.train.labels --[[@as number[] ]]),
  }
  search_with_progress(self, entries)
  rank(self.outcomes)
  self.seconds = native.now() - start
  return self
end

return study
