-- The public names of the library. lua/types describes each one.

local native = require "qdp.native"

---@class qdp
local qdp = {}

qdp.version = native.version
qdp.now = native.now

qdp.device = native.device
qdp.devices = native.devices
qdp.buffer = native.buffer
qdp.empty = native.empty
qdp.zeros = native.zeros
qdp.random = native.random
qdp.normal = native.normal
qdp.concat = native.concat
qdp.from_dlpack = require("qdp.exchange").from_dlpack

require "qdp.buffer"
qdp.add, qdp.sub, qdp.mul, qdp.div, qdp.pow = native.add, native.sub, native.mul, native.div, native.pow
qdp.matmul, qdp.solve, qdp.eigh, qdp.allclose = native.matmul, native.solve, native.eigh, native.allclose

local files = require "qdp.files"
qdp.open, qdp.load, qdp.save, qdp.inspect = files.open, files.load, files.save, files.inspect
qdp.encoder = require("qdp.encoder").new
qdp.encode = require("qdp.encoder").encode
qdp.encodings = require("qdp.definitions").names
qdp.define = require("qdp.definitions").define
qdp.option = require("qdp.definitions").option
qdp.required = require("qdp.definitions").required
qdp.entanglement = require("qdp.circuit.entanglement").blocks
qdp.math = require("qdp.circuit.symbol").math

local pipeline, scaler = require "qdp.pipeline", require "qdp.scaler"
qdp.run, qdp.dry_run, qdp.batches, qdp.writer = pipeline.run, pipeline.dry_run, pipeline.batches, native.writer
qdp.scaler, qdp.load_scaler = scaler.fit, native.scaler_load

require "qdp.gram"
local measure = require "qdp.measure"
qdp.expectation, qdp.bloch, qdp.probabilities = measure.expectation, measure.bloch, measure.probabilities
qdp.sample, qdp.fidelity, qdp.alignment = measure.sample, native.fidelity, measure.alignment

qdp.split, qdp.cross_validate = require("qdp.models.split").train_and_test, require "qdp.models.cross_validate"
qdp.svm, qdp.ridge = require("qdp.models.svm").fit, require("qdp.models.ridge").fit
qdp.adam = require "qdp.models.adam"

require "qdp.display"
qdp.plot = require("qdp.plot").show

return qdp
