---@meta _

---@class qdp
local qdp = {}

---@class qdp.SplitOptions
---@field test? number The share of the rows to hold out, which is rounded up to whole rows (0.25).
---@field seed? integer One seed gives the same split on every machine (1).

---Splits the rows at random into a training set and a test set, with each class in proportion.
---@param labels qdp.Labels|qdp.Buffer A label or a real target for each row.
---@param options? qdp.SplitOptions
---@return integer[] train Rising row numbers, as `Buffer:take` wants them.
---@return integer[] test
function qdp.split(labels, options) end

---@class qdp.SvmOptions
---@field C? number The penalty on training errors (1).

---Trains a support vector machine to classify rows from their kernel matrix. It gives the predictions of
---scikit-learn's `SVC(kernel="precomputed")`.
---@param gram qdp.Buffer|table The square Gram matrix of the training rows.
---@param labels qdp.Labels|qdp.Buffer Whole numbers or texts.
---@param options? qdp.SvmOptions
---@return qdp.Svm
function qdp.svm(gram, labels, options) end

---A trained support vector classifier.
---@class qdp.Svm
---@field classes qdp.Labels The distinct labels, sorted.
---@field C number The penalty that it was trained with.
local Svm = {}

---The label of each new row.
---@param gram qdp.Buffer|table `encoder:gram(test, train)`
---@return qdp.Labels
function Svm:predict(gram) end

---The accuracy, which is the share of the rows whose label is predicted.
---@param gram qdp.Buffer|table `encoder:gram(test, train)`
---@param labels qdp.Labels|qdp.Buffer
---@return number
function Svm:score(gram, labels) end

---@class qdp.RidgeOptions
---@field alpha? number Is added to the diagonal of the Gram matrix (1).

---Fits kernel ridge regression on the Gram matrix's device. Like scikit-learn's `KernelRidge` it has no intercept,
---so subtract the targets' mean first.
---@param gram qdp.Buffer|table The square Gram matrix of the training rows.
---@param targets qdp.Buffer|table A number for each row, or a row of several.
---@param options? qdp.RidgeOptions
---@return qdp.Ridge
function qdp.ridge(gram, targets, options) end

---A fitted kernel ridge regression.
---@class qdp.Ridge
---@field coefficients qdp.Buffer The weight of each training row, in the shape of the targets.
---@field alpha number The regularisation that it was fitted with.
local Ridge = {}

---The predicted targets of new rows, in float64.
---@param gram qdp.Buffer|table `encoder:gram(test, train)`
---@return qdp.Buffer
function Ridge:predict(gram) end

---R squared, which is 1 for exact predictions and 0 for the targets' mean. Several targets give the mean of theirs.
---@param gram qdp.Buffer|table `encoder:gram(test, train)`
---@param targets qdp.Buffer|table
---@return number
function Ridge:score(gram, targets) end

---@class qdp.CrossValidateOptions
---@field model? "svm"|"ridge" The default is "svm".
---@field C? number For "svm" (1).
---@field alpha? number For "ridge" (1).
---@field folds? integer|integer[][] Their number (5), or a list of the rows that each one holds out.
---@field seed? integer Of the random folds, which hold each class in proportion (1).

---Scores a model on each fold, after training it on the rows outside that fold.
---@param gram qdp.Buffer|table The square Gram matrix of all the rows.
---@param labels qdp.Labels|qdp.Buffer|table The labels, or for "ridge" the targets.
---@param options? qdp.CrossValidateOptions
---@return number[] scores One for each fold.
function qdp.cross_validate(gram, labels, options) end

---@class qdp.AdamOptions
---@field rate? number The learning rate (0.01).
---@field beta1? number The decay of the gradient's running mean (0.9).
---@field beta2? number The decay of its running mean square (0.999).
---@field epsilon? number Is added to the root of that mean square (1e-8).

---The Adam optimiser, which trains a buffer of weights in place on its device.
---@param weights qdp.Buffer Of float32 or float64.
---@param options? qdp.AdamOptions
---@return qdp.Adam
function qdp.adam(weights, options) end

---The state of an Adam optimiser.
---@class qdp.Adam
---@field weights qdp.Buffer The buffer that it changes.
---@field rate number The learning rate, which may be set between steps.
local Adam = {}

---Moves the weights one step against a gradient of their shape. A gradient that is not finite is an error.
---@param gradient qdp.Buffer|table
---@param options? qdp.OnStream
---@return qdp.Buffer weights
function Adam:step(gradient, options) end
