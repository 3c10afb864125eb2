-- The kernels that a study compares: each encoding at a size that fits the data, and the RBF baselines.

local Recipe = require "qdp.recipe"
local native = require "qdp.native"
local options = require "qdp.options"
local settings = require "qdp.study.settings"

require "qdp.gram"

local candidates = {}

---An encoding as the user named it.
---@class qdp.StudyEntry
---@field name string for the table
---@field spec qdp.Spec
---@field encoding qdp.Encoding

---@class qdp.Candidate
---@field name string
---@field qubits? integer a baseline has none
---@field width integer of the features
---@field components? integer the same, if they come from PCA
---@field bandwidths (number|false)[] false stands for an encoding that takes none
---@field spec? table<string, any> as JSON holds it
---@field baseline? qdp.Candidate the RBF kernel on the same features
---@field gram fun(bandwidth: number|false, x: qdp.Buffer, y?: qdp.Buffer): qdp.Buffer

---@param name string
---@param spec qdp.Spec
---@return qdp.StudyEntry
function candidates.entry(name, spec)
  return { name = name, spec = spec, encoding = Recipe.encoding_of(spec) }
end

---Whether an encoding's values are angles, which a bandwidth can multiply.
---@param encoding qdp.Encoding
---@return boolean
function candidates.takes_bandwidth(encoding)
  return encoding.kind == "circuit" and not encoding.bits
end

---The fewest qubits that take rows of a width. Where none do, those that take the most of such a row.
---@param recipe qdp.Recipe
---@param qubits integer? the only count to try
---@param width integer
---@return integer? qubits nil leaves them to the encoder
---@return integer width
local function fit(recipe, qubits, width)
  local best, best_width = qubits, width
  for count = qubits or 1, qubits or settings.USUAL_QUBITS do
    local least, most = recipe:widths(count)
    if most == math.huge and recipe.encoding.anonymous then most = count end -- a feature for each qubit
    if least <= math.min(width, most) then best, best_width = count, math.min(width, most) end
    if least <= width and width <= most then break end
  end
  return best, best_width
end

---@param entry qdp.StudyEntry
---@param data qdp.StudyData
---@param s qdp.StudySettings
---@return qdp.Candidate
function candidates.of_encoding(entry, data, s)
  local spec, encoding = options.joined({ dtype = s.dtype, qubits = s.qubits }, entry.spec), entry.encoding
  local width = s.components or data.width
  if encoding.needs_qubits then spec.qubits = spec.qubits or s.components or math.min(width, settings.USUAL_QUBITS) end
  if not (s.components or encoding.bits or encoding.kind == "basis") then -- PCA would make no bits and no indices
    local unsized, chosen = Recipe.new(options.joined({ qubits = 1 }, spec), encoding), spec.qubits
    spec.qubits, width = fit(unsized, chosen, width)
    if width < data.width then spec.qubits, width = fit(unsized, chosen, math.min(width, data.most_components)) end
  end
  local recipe = Recipe.new(spec, encoding)
  spec.qubits = recipe:config(width).qubits
  local described = options.joined(recipe:described(spec.qubits))
  described.bandwidth = nil
  return {
    name = entry.name,
    qubits = spec.qubits,
    width = width,
    components = s.components or width < data.width and width or nil,
    bandwidths = not candidates.takes_bandwidth(encoding) and { false } or spec.bandwidth and { spec.bandwidth }
      or s.bandwidths,
    spec = described,
    gram = function(bandwidth, x, y)
      local at_bandwidth = Recipe.new(options.joined(spec, { bandwidth = bandwidth or nil }), encoding)
      return native.new_encoder(at_bandwidth, at_bandwidth.device):gram(x, y)
    end,
  }
end

---exp(-b^2 |x - y|^2). The rows are centred first, so that their products do not cancel.
---@param bandwidth number
---@param x qdp.Buffer
---@param y? qdp.Buffer
---@return qdp.Buffer
local function rbf_gram(bandwidth, x, y)
  local centre = (y or x):mean(1)
  local a, b = (x - centre) * bandwidth, ((y or x) - centre) * bandwidth
  local gram = native.matmul(2 * a, b:transpose())
  native.sub(gram, (a * a):sum(2):reshape { -1, 1 }, { out = gram })
  native.sub(gram, (b * b):sum(2), { out = gram })
  return (native.math("exp", gram, { out = gram }))
end

---The baseline has a grid of its own, so that it is as good as it can be whatever the encodings try. Its gamma, which
---is the squared bandwidth, runs from 0.01 to 10 times the inverse of the features' total variance.
---@param like qdp.Candidate whose features it shares
---@param data qdp.StudyData
---@return qdp.Candidate
function candidates.baseline(like, data)
  local x, bandwidths = (data:features(like.components)), {}
  local variance = ((x - x:mean(1)) ^ 2):sum():item() / #x
  for i, factor in ipairs(settings.USUAL_BANDWIDTHS) do
    bandwidths[i] = tonumber(("%.2g"):format(math.sqrt(factor / (variance > 0 and variance or 1))))
  end
  local device = data.classes and "cpu" or native.device() -- the matrix is made where its model runs
  local function gram(bandwidth, a, b) return rbf_gram(bandwidth, a:to(device), b and b:to(device)) end
  return { name = "rbf", width = like.width, components = like.components, bandwidths = bandwidths, gram = gram }
end

return candidates
