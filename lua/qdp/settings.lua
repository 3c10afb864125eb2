-- What the command line's global flags ask of the whole library.

---@class qdp.Settings
---@field quiet boolean print no progress, notes or summaries
---@field dry_run? boolean `qdp run --dry-run`: a YAML job is only sized
---@field resume? boolean `qdp run --resume`: every job with an output resumes
---@field shard? qdp.Shard|false `qdp run --shard`: stands in for the launcher, and for a job's own shard
---@field program? string the command that starts qdp again
local settings = { quiet = false }

return settings
