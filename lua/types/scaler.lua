---@meta _

---@class qdp
local qdp = {}

---@class qdp.ScaleOptions
---@field method? qdp.ScaleMethod the default is "minmax"
---@field components? integer how many principal components "pca" keeps
---@field range? number[] where each column's least and greatest value go; `{ 0, 1 }` for "minmax", and none for "pca"
---@field clip? boolean keeps the values of new rows within the range

---"minmax" scales each column to a range, and "standard" to mean 0 and deviation 1. "pca" projects the rows on their
---principal components.
---@alias qdp.ScaleMethod "minmax"|"standard"|"pca"

---A shift and a factor for each column, or a projection on principal components.
---@class qdp.Scaler
---@field width integer the number of columns
---@field columns? string[] their names, if it was fitted on a source that has names
---@field method qdp.ScaleMethod how it scales
---@field range? number[] the range that it scales to, if it has one
---@field clip? boolean whether it keeps values within that range
---@field min? number[] with a range, the least value of each column or component
---@field max? number[] with a range, the greatest value of each column or component
---@field mean? number[] for "standard" and "pca", each column's mean
---@field components? number[][] for "pca", the direction of each component
---@field variance? number[] for "pca", the variance along each component, as of a sample
---@field variance_ratio? number[] for "pca", each component's share of the whole variance
---@field std? number[] for "standard", each column's standard deviation, as of a population
local Scaler = {}

---Scales data, and gives float64 on the stream's device or else the data's. The shape stays the same, except that
---"pca" gives a column for each component. Without `clip`, values beyond those of the fit go beyond the range.
---@param data qdp.Buffer|table
---@param options? qdp.CallOptions
---@return qdp.Buffer
function Scaler:apply(data, options) end

---Fits a scaler in one streaming pass. Values that are not finite are left out, and a constant column
---is only shifted. For "pca" with a range, a second pass finds the least and greatest value of each component.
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
