---@meta _

---@class qdp
local qdp = {}

---@class qdp.ScaleOptions
---@field method? "minmax"|"standard" to a range, or to mean 0 and deviation 1 ("minmax")
---@field range? number[] where "minmax" takes a column's least and greatest value (`{ 0, 1 }`)

---A shift and a factor for each column.
---@class qdp.Scaler
---@field width integer the number of columns
---@field columns? string[] their names, if it was fitted on a source that has names
---@field method "minmax"|"standard" how it scales
---@field range? number[] for "minmax"
---@field min? number[] for "minmax", each column's least value
---@field max? number[] for "minmax", each column's greatest value
---@field mean? number[] for "standard", each column's mean
---@field std? number[] for "standard", each column's standard deviation, as of a population
local Scaler = {}

---Scales data, and gives float64 in the same shape, on the stream's device or else the data's.
---Values beyond those of the fit go beyond the range.
---@param data qdp.Buffer|table
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Scaler:apply(data, options) end

---Fits a scaler in one streaming pass. Values that are not finite are left out, and a constant column
---is only shifted.
---
---    local scaler = qdp.scaler(train, { method = "minmax", range = { 0, math.pi } })
---@param data qdp.Source|qdp.Buffer|table|string a source, rows, or a path
---@param options? qdp.ScaleOptions|"minmax"|"standard" the options, or just the method
---@return qdp.Scaler
function qdp.scaler(data, options) end

---The scaler that a job with `scale` stored in its `.dlpack` output.
---@param path string
---@return qdp.Scaler
function qdp.load_scaler(path) end
