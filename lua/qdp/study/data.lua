-- The rows of a study: their split, their folds, and the features that are fitted on the training rows alone.

local classes_of = require "qdp.study.labels"
local native = require "qdp.native"
local options = require "qdp.options"
local read_rows = require "qdp.study.rows"
local split = require "qdp.models.split"

---@class qdp.StudyPart
---@field rows integer[] their numbers in the file
---@field labels qdp.Label[]
---@field values qdp.Buffer

---@class qdp.StudyData
---@field path string
---@field count integer the rows of the file
---@field width integer
---@field most_components integer that every fold's training rows have
---@field classes? qdp.StudyClass[] nil for a regression
---@field train qdp.StudyPart
---@field test qdp.StudyPart
---@field folds integer[][] of positions in `train`
---@field private settings qdp.StudySettings
---@field private fitted table<string, qdp.Buffer[]> by the number of components and the fold
local Data = {}
Data.__index = Data

---The Gram matrix of so many rows takes 16 GB in the form that LIBSVM reads.
local MOST_TRAINING_ROWS = 32000

---@private
---@param train integer
---@param test integer
function Data:check_sizes(train, test)
  local s = self.settings
  if train > MOST_TRAINING_ROWS then
    options.fail("%s: a study trains on at most %d rows, not %d; take a sample, as with --rows 5000", self.path,
      MOST_TRAINING_ROWS, train)
  end
  local least = self.classes and 1 or 2 -- R squared needs a spread
  if test < least or train < least * s.folds then
    options.fail("%s: %s are too few for %d folds and a test set, which need %s each", self.path,
      options.counted(train + test, "row"), s.folds, options.counted(least, "row"))
  end
  local fewest = train - math.ceil(train / s.folds)
  self.most_components = math.max(1, math.min(self.width, fewest - 1))
  if (s.components or 0) > self.most_components then
    options.fail("%s: the %d rows of %s that a fold trains on have at most %d principal components, not %d", self.path,
      fewest, options.counted(self.width, "column"), self.most_components, s.components)
  end
end

---@param source qdp.Source with labels
---@param settings qdp.StudySettings
---@return qdp.StudyData
function Data.new(source, settings)
  local values, labels, used = read_rows(source, settings)
  local self = setmetatable({
    path = source.path, count = #labels, width = values.shape[2], settings = settings, fitted = {},
    classes = classes_of(source.path, labels, used, settings),
  }, Data)
  local train, test = split.train_and_test(split.take(labels, used), { test = settings.test, seed = settings.seed })
  self:check_sizes(#train, #test)
  local function part(positions)
    local rows = split.take(used, positions)
    return { rows = rows, labels = split.take(labels, rows), values = values:take(rows) }
  end
  self.train, self.test = part(train), part(test)
  values:free()
  self.folds = split.folds(self.classes and self.train.labels or self.train.rows, settings.folds, settings.seed)
  return self
end

---The scalers to fit, each on what the one before it gives.
---@param method string
---@param components integer?
---@return qdp.ScaleOptions[]
local function steps_for(method, components)
  local scale = method ~= "none" and { method = method, clip = method == "minmax" or nil } or nil
  local steps = { scale }
  if components then
    steps[#steps + 1] = { method = "pca", components = components }
    steps[#steps + 1] = scale
  end
  return steps
end

---The features of the training rows and of the test rows, as float64 on the host.
---@param components? integer how many principal components they are reduced to
---@param fold? integer leaves this fold's rows out of the fit, and gives no test rows
---@return qdp.Buffer train
---@return qdp.Buffer test
function Data:features(components, fold)
  local key = ("%s %s"):format(components, fold)
  if not self.fitted[key] then
    local sets = { self.train.values, not fold and self.test.values or nil }
    local fitting_rows = fold and split.others(#self.train.rows, self.folds[fold])
    for _, step in ipairs(steps_for(self.settings.scale, components)) do
      local scaler = native.scaler_fit(fitting_rows and sets[1]:take(fitting_rows) or sets[1], step)
      for i, set in ipairs(sets) do sets[i] = scaler:apply(set) end
    end
    for i, set in ipairs(sets) do sets[i] = set.dtype == "float64" and set or set:astype("float64") end
    self.fitted[key] = sets
  end
  return self.fitted[key][1], self.fitted[key][2]
end

return Data
