-- The rows of a study: their split, their folds, and the features that are fitted on the training rows alone.

local files = require "qdp.files"
local inputs = require "qdp.models.inputs"
local native = require "qdp.native"
local options = require "qdp.options"
local split = require "qdp.models.split"
local svm = require "qdp.models.svm"

---@class qdp.StudyPart
---@field rows integer[] their numbers in the file
---@field labels qdp.Label[]
---@field values qdp.Buffer

---@alias qdp.StudyFeatures { train: qdp.Buffer, test: qdp.Buffer }

---@class qdp.StudyData
---@field path string
---@field count integer the rows of the file
---@field width integer
---@field model "svm"|"ridge"
---@field classes? qdp.Label[]
---@field train qdp.StudyPart
---@field test qdp.StudyPart
---@field folds integer[][] of positions in `train`
---@field private settings qdp.StudySettings
---@field private fitted table<integer, qdp.StudyFeatures> by the number of components, with 0 for no PCA
local Data = {}
Data.__index = Data

---The Gram matrix of so many rows takes 16 GB in the form that LIBSVM reads.
local MOST_TRAINING_ROWS = 32000

---Numbers are targets if any has a fraction, or if there are many and some are too rare to be in every fold.
---@param labels qdp.Label[]
---@param folds integer
---@return "svm"|"ridge"
local function guess_model(labels, folds)
  if type(labels[1]) ~= "number" then return "svm" end
  local counts, distinct, rarest = {}, 0, math.huge
  for _, label in ipairs(labels) do
    if label % 1 ~= 0 then return "ridge" end
    counts[label] = (counts[label] or 0) + 1
  end
  for _, count in pairs(counts) do distinct, rarest = distinct + 1, math.min(rarest, count) end
  return distinct > 20 and rarest < folds and "ridge" or "svm"
end

---@param source qdp.Source
---@return qdp.Buffer values with two axes
---@return qdp.Label[] labels
local function read_all(source)
  local values, labels = native.read_source(source, 0, -1)
  files.report_guesses(source)
  if #values == 0 then options.fail("%s: there are no rows", source.path) end
  if values.dtype:find "^complex" then options.fail("%s: a study takes real features, not complex", source.path) end
  values = values:reshape { #values, -1 }
  inputs.check_finite(values, source.path)
  for row, label in ipairs(labels) do
    if label ~= label or label == math.huge or label == -math.huge then
      native.fail_data(("%s: the label of row %d is %s"):format(source.path, row, options.describe(label)))
    end
  end
  return values, labels
end

---@param count integer
---@return integer[]
local function first_rows(count)
  local rows = {}
  for row = 1, count do rows[row] = row end
  return rows
end

---@private
function Data:check_sizes()
  local s, train, test = self.settings, #self.train.rows, #self.test.rows
  if train > MOST_TRAINING_ROWS then
    options.fail("%s: a study trains on at most %d rows, not %d; take a sample, as with --rows 5000", self.path,
      MOST_TRAINING_ROWS, train)
  end
  local least = self.model == "ridge" and 2 or 1 -- R squared needs a spread
  if test < least or train < least * s.folds then
    options.fail("%s: %s are too few for %d folds and a test set, which need %s each", self.path,
      options.counted(train + test, "row"), s.folds, options.counted(least, "row"))
  end
  if s.components and s.components > math.min(self.width, train) then
    options.fail("%s: %d training rows of %s have at most %d principal components, not %d", self.path, train,
      options.counted(self.width, "column"), math.min(self.width, train), s.components)
  end
end

---@private
function Data:check_labels()
  local first, differ = self.train.labels[1], false
  for _, label in ipairs(self.train.labels) do differ = differ or label ~= first end
  if not differ then
    options.fail("%s: there is nothing to learn, since every training row has the label %s", self.path,
      options.describe(first))
  end
  if self.model == "ridge" and type(first) ~= "number" then
    options.fail("%s: ridge regression needs numbers, not labels such as %s; --model svm takes classes", self.path,
      options.describe(first))
  end
  if self.model == "ridge" then return end
  local ok, result = pcall(svm.classes, self.train.labels)
  self.classes = ok and result or options.fail("%s: %s, with --model ridge", self.path, result)
end

---@param source qdp.Source with labels
---@param settings qdp.StudySettings
---@return qdp.StudyData
function Data.new(source, settings)
  local values, labels = read_all(source)
  local used = first_rows(#labels)
  if (settings.rows or math.huge) < #used then used = select(2, split.pick(labels, settings.rows, settings.seed)) end
  local model = settings.model or settings.C and "svm" or settings.alpha and "ridge"
  local self = setmetatable({
    path = source.path, count = #labels, width = values.shape[2], settings = settings, fitted = {},
    model = model or guess_model(labels, settings.folds),
  }, Data)
  local parts = { split.train_and_test(split.take(labels, used), { test = settings.test, seed = settings.seed }) }
  for i, name in ipairs { "train", "test" } do
    local rows = split.take(used, parts[i])
    self[name] = { rows = rows, labels = split.take(labels, rows) }
  end
  self:check_sizes()
  self:check_labels()
  self.train.values, self.test.values = values:take(self.train.rows), values:take(self.test.rows)
  values:free()
  self.folds = split.folds(self.classes and self.train.labels or self.train.rows, settings.folds, settings.seed)
  return self
end

---@param features qdp.StudyFeatures
---@param scale qdp.ScaleOptions
---@return qdp.StudyFeatures
local function transformed(features, scale)
  local scaler = native.scaler_fit(features.train, scale)
  return { train = scaler:apply(features.train), test = scaler:apply(features.test) }
end

---The scaled rows on the default device.
---@param components? integer how many principal components they are reduced to
---@return qdp.StudyFeatures
function Data:features(components)
  local method, key = self.settings.scale, components or 0
  if self.fitted[key] then return self.fitted[key] end
  local features = components and transformed(self:features(), { method = "pca", components = components }) or {
    train = self.train.values:to(native.device(), { dtype = "float64" }),
    test = self.test.values:to(native.device(), { dtype = "float64" }),
  }
  if method ~= "none" then features = transformed(features, { method = method, clip = method == "minmax" or nil }) end
  self.fitted[key] = features
  return features
end

return Data
