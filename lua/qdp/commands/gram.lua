-- qdp gram: writes a Gram matrix to a file.

local job_flags = require "qdp.cli.job_flags"
local settings = require "qdp.settings"

---@type qdp.Command
return {
  summary = "write the matrix of squared overlaps between the rows' states",
  description = [[
    Writes the fidelity kernel of INPUT against itself, or against OTHER, with a row for each row of
    INPUT. Neither the states nor the matrix need fit in memory. A scaler is fitted on OTHER if it is
    given, and else on INPUT: name the test set first and the training set second.

    Under mpirun or srun each rank takes its share of the rows and writes NAME-00003-of-00008.dlpack.]],
  examples = {
    "qdp gram iris.csv --label species --scale minmax -e qiskit.zz -o kernel.npy",
    "qdp gram digits.csv digits.csv --label label -e angle --set bandwidth=0.02 -o kernel.npy",
  },
  arguments = {
    { "input", help = "a file, a directory, a quoted glob, a URI, or - for standard input" },
    { "other", optional = true, help = "the data of the matrix's columns; INPUT if left out" },
  },
  flags = job_flags.with("gram", {}),
  run = function(args)
    local options, encoder = job_flags.options("gram", args), job_flags.encoder(args)
    local x, y = job_flags.source(args.input, args), args.other and job_flags.source(args.other, args)
    local report = encoder:gram(x, y, options)
    if not settings.quiet then print(report) end
  end,
}
