---@meta _

---@class qdp
local qdp = {}

---A label for each row, all numbers or all strings. Whole numbers past 2^53 come as strings of digits.
---@alias qdp.Labels number[]|string[]

---A column's name, its number from 1, or a negative number that counts from the end.
---@alias qdp.ColumnRef string|integer

---Labels in a file of their own. `{ "labels.npz", "y" }` is short for the two fields.
---@class qdp.LabelFile
---@field path? string the file, directory or glob
---@field key? qdp.ColumnRef the column, or an archive's array; not needed where there is only one

-- scripts/option_stubs.py writes the next class from the table in runtime/io/options.c.

---@class qdp.OpenOptions
---@field format? string such as npy or csv; by the file's name and first bytes if left out
---@field key? string|integer the array in an archive; not needed where there is only one
---@field columns? qdp.ColumnRef[]|qdp.ColumnRef the features' columns, by name or number; all but the label if left out
---@field label? qdp.ColumnRef|qdp.LabelFile the label's column, by name or number, or its key in an archive
---@field header? boolean whether the first row of a text file names the columns; guessed if left out
---@field delimiter? string what stands between the cells of a text file; guessed if left out
---@field decimal? "."|"," the decimal mark of a text file; guessed if left out
---@field skip? integer the lines above the table in a text file; guessed if left out
---@field charset? string the character set of a text file as iconv names it, such as SHIFT_JIS
---@field missing? "error"|number the number that stands in for an empty cell, a null or a NaN ("error")
---@field storage? qdp.Storage the settings for s3:// and gs://

---@class qdp.InspectOptions: qdp.OpenOptions
---@field verify? boolean read every byte, and raise if a checksum does not match

---Rows in files, which are read as they are needed.
---@class qdp.Source
---@field path string as it was given
---@field format string such as "npy"
---@field dtype string NumPy's name for the type of the values
---@field shape integer[] the first size is -1 while the number of rows is unknown
---@field width integer the values in a row, with all axes after the first flattened
---@field columns string[]? the names of the features, where the file has them
---@field labelled boolean whether the rows come with labels
---@field random_access boolean whether any row can be read without those before it
---@field meta table? what a .dlpack or safetensors file says of its states
---@field notes string? what was guessed, a line each
---@field files string[] every file that it reads, in order
local Source = {}

---Iterates from the first row: `for data, labels in source:chunks(1000) do`. Each chunk is a new host buffer.
---@param rows integer the rows in each chunk but the last
---@return fun(): qdp.Buffer?, qdp.Labels?
function Source:chunks(rows) end

---The number of rows. Where no header gives it, the data is read once.
---@return integer
function Source:count() end

---Closes the files without waiting for the collector. Harmless twice.
function Source:close() end

---Opens a file, a directory, a glob, an s3:// or gs:// address, or "-" for standard input.
---@param path string
---@param options? qdp.OpenOptions
---@return qdp.Source
function qdp.open(path, options) end

---Reads a whole array into a host buffer of its own shape and dtype.
---@param path string as for qdp.open
---@param options? qdp.OpenOptions
---@return qdp.Buffer data
---@return qdp.Labels? labels if `label` was given
function qdp.load(path, options) end

---Writes .dlpack, .npy, .safetensors or .csv, by the name. The file appears only when it is whole.
---It waits for pending work on the buffer, and raises a bad row behind it.
---@param path string
---@param data qdp.Buffer|table on any device
---@param options? { format?: string } the format, for a name that does not show it
function qdp.save(path, data, options) end

---Describes a file as `qdp inspect --json` does: `format`, `dtype`, `shape` and `meta`, or an archive's `arrays`.
---@param path string as for qdp.open
---@param options? qdp.InspectOptions
---@return table<string, any>
function qdp.inspect(path, options) end
