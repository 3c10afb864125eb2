local jobs = require "support.jobs"
local qdp = require "qdp"
local support = require "support"

support.each_device("shards", function(device)
  local rows = jobs.rows(10, 3)
  local spec = { encoding = "angle", device = device }
  local folder, job
  local it_once = jobs.on_cpu_alone(device, it)

  before_each(function()
    folder = support.folder()
    job = {
      source = { path = jobs.write_csv(folder .. "/in.csv", rows), label = "name" },
      scale = "standard",
      encoder = spec,
      output = folder .. "/whole.dlpack",
    }
  end)

  local function run_shards(count, indices, change)
    for _, index in ipairs(indices or jobs.range(0, count - 1)) do
      qdp.run(jobs.with(jobs.with(job, change or {}), { shard = { index, count }, output = folder .. "/part.dlpack" }))
    end
  end

  -- The shards, saved as one array, must be the single run's file to the byte.
  local function assert_shards_are_whole()
    qdp.run(job)
    qdp.save(folder .. "/joined.dlpack", (qdp.load(folder .. "/part-*.dlpack")))
    jobs.assert_same_file(job.output, folder .. "/joined.dlpack")
  end

  it("take contiguous shares, and number rows as the whole source does", function()
    local shares = {}
    for index = 0, 2 do
      for _, batch in qdp.batches { source = job.source, encoder = spec, shard = { index = index, count = 3 } } do
        shares[index + 1] = batch.indices
        assert.equal("row " .. batch.first, batch.labels[1])
      end
    end
    assert.same({ { 1, 2, 3, 4 }, { 5, 6, 7 }, { 8, 9, 10 } }, shares)
  end)

  it("name their files, the labels' too", function()
    local report = qdp.run(jobs.with(job, { shard = { 3, 8 }, labels = folder .. "/y.csv" }))
    assert.same({ "in.csv", "whole-00003-of-00008.dlpack", "y-00003-of-00008.csv" }, jobs.names(folder))
    assert.same({ 1, 6, { index = 3, count = 8 } }, { report.rows, report.first, report.shard })
    assert.equal("name\nrow 6\n", (support.read(report.labels):gsub("\r", "")))
  end)

  for name, count in pairs { ["three"] = 3, ["more than there are rows"] = 12 } do
    it("equal the single run when there are " .. name, function()
      job.shuffle = 2
      run_shards(count)
      assert_shards_are_whole()
    end)
  end

  it("are refused as a set with one missing or foreign, which can be run again alone", function()
    local function load() qdp.load(folder .. "/part-*.dlpack") end
    run_shards(3, { 0, 2 })
    support.assert_fails(load, "missing")
    run_shards(3, { 1 }, { map = function(states) return states end })
    support.assert_fails(load, "part-00001-of-00003.dlpack")
    run_shards(3, { 1 })
    assert_shards_are_whole()
  end)

  it("are refused for a source that is read once", function()
    local once = { source = jobs.in_pieces(rows, { 2 }), encoder = spec, shard = { 0, 2 } }
    support.assert_fails(function() qdp.run(once) end, "can be read only once")
  end)

  describe("under a launcher", function()
    local ENCODE = "encode in.csv --label name --scale standard -e angle -o part.dlpack --device " .. device.name
    local SBATCH = { SLURM_JOB_ID = 7, SLURM_NTASKS = 8, SLURM_PROCID = 0, SLURM_LOCALID = 0 }
    local SRUN = jobs.with(SBATCH, { SLURM_STEP_ID = 0, SLURM_STEP_NUM_TASKS = 4, SLURM_PROCID = 2 })

    local TORCHRUN = { RANK = 5, WORLD_SIZE = 8, LOCAL_RANK = 1 }

    -- With no terminal, as a rank runs.
    local function run(arguments, env)
      local command = ("setsid --wait %s %s"):format(support.quote(support.program), arguments)
      local result = support.shell(command, { cwd = folder, env = env })
      assert.equal(0, result.status, result.stderr)
      return result
    end

    local environments = {
      ["srun"] = { SRUN, "part-00002-of-00004.dlpack" },
      ["MPICH's mpiexec"] = { { PMI_RANK = 1, PMI_SIZE = 2, MPI_LOCALRANKID = 1 }, "part-00001-of-00002.dlpack" },
      ["a plain sbatch script"] = { SBATCH, "part.dlpack" },
      ["salloc's shell"] = { jobs.with(SRUN, { SLURM_STEP_ID = "4294967290" }), "part.dlpack" },
      ["srun from salloc's shell"] = { jobs.with(SRUN, { SLURM_PTY_PORT = 1 }), "part-00002-of-00004.dlpack" },
      ["a batch script submitted from a step"] = {
        jobs.with(SRUN, { ENVIRONMENT = "BATCH", SLURM_PROCID = 0, SLURM_GTIDS = 0, SLURM_STEP_TASKS_PER_NODE = 4 }),
        "part.dlpack",
      },
      ["srun with a task on each node"] = {
        jobs.with(SRUN, { ENVIRONMENT = "BATCH", SLURM_PROCID = 0, SLURM_GTIDS = 0,
          SLURM_STEP_TASKS_PER_NODE = "1(x4)" }),
        "part-00000-of-00004.dlpack",
      },
      ["torchrun"] = { TORCHRUN, "part.dlpack" },
      ["torchrun inside a step"] = { jobs.with(SRUN, TORCHRUN), "part.dlpack" },
      ["a step that sets torch's to match"] = {
        jobs.with(SRUN, { RANK = 2, WORLD_SIZE = 4, LOCAL_RANK = 0 }), "part-00002-of-00004.dlpack",
      },
      ["one rank of mpirun inside a step"] = {
        jobs.with(SRUN, { OMPI_COMM_WORLD_RANK = 0, OMPI_COMM_WORLD_SIZE = 1, OMPI_COMM_WORLD_LOCAL_RANK = 0 }),
        "part.dlpack",
      },
    }
    for name, case in pairs(environments) do
      it_once(("write %s with the variables of %s"):format(case[2], name), function()
        local result = run(ENCODE, case[1])
        assert.same({ "in.csv", case[2] }, jobs.names(folder))
        assert.equal(case[2] ~= "part.dlpack", result.stderr:find("qdp: under %a+, rank %d of %d takes") ~= nil)
      end)
    end

    it_once("warn, from the first alone, of a disk that cannot hold them all", function()
      local SHARDS = 99999
      local room = 1024 * tonumber(support.shell("df -Pk . | awk 'NR == 2 { print $4 }'", { cwd = folder }).stdout)
      local qubits = math.max(1, math.ceil(math.log(2 * room / SHARDS / 8, 2)))
      if qubits > 23 then return pending "the disk is too large" end
      local function warns(command, count, shard)
        qdp.save(folder .. "/in.npy", qdp.zeros({ count, 1 }, { dtype = "int8" }))
        local result = run(("%s in.npy -e basis --device cpu -o out.dlpack --shard %s"):format(command, shard))
        return result.stderr:find("the %d+ shards need .* if they share it") ~= nil
      end
      local encode = "encode --qubits " .. qubits
      assert.is_true(warns(encode, SHARDS, "0/" .. SHARDS))
      assert.is_false(warns(encode, SHARDS, "1/" .. SHARDS))
      assert.is_false(warns(encode, 1, "0/" .. SHARDS))
      assert.is_true(warns("gram --qubits 1", math.ceil(math.sqrt(room / 2)), "0/" .. SHARDS))
    end)

    it_once("give way to --shard, and leave qdp.batches and shard = false alone", function()
      run(ENCODE .. " --shard off", SRUN)
      run(ENCODE .. " --shard 0/5", SRUN)
      assert.same({ "in.csv", "part-00000-of-00005.dlpack", "part.dlpack" }, jobs.names(folder))
      support.write(folder .. "/job.lua", [[
        local qdp = require "qdp"
        local source, encoder = qdp.open("in.csv", { label = "name" }), { encoding = "angle", device = "cpu" }
        print(#qdp.batches { source = source, encoder = encoder }(),
          qdp.run { source = source, encoder = encoder, shard = false }.rows,
          qdp.run { source = source, encoder = encoder }.rows)
      ]])
      assert.equal("10\t10\t2\n", run("run job.lua", SRUN).stdout)
      assert.equal("10\t10\t5\n", run("run job.lua --shard 1/2", SRUN).stdout)
    end)

    it_once("are not taken in the shell of srun --pty", function()
      local command = support.quote(support.quote(support.program) .. " " .. ENCODE)
      local result = support.shell(("script --quiet --return --command %s /dev/null"):format(command),
        { cwd = folder, env = jobs.with(SRUN, { SLURM_PTY_PORT = 1 }) })
      assert.equal(0, result.status, result.stdout)
      assert.same({ "in.csv", "part.dlpack" }, jobs.names(folder))
    end)

    it_once("are taken under torchrun by the jobs that ask", function()
      support.write(folder .. "/job.lua", [[
        local qdp = require "qdp"
        local source, encoder = qdp.open("in.csv", { label = "name" }), { encoding = "angle", device = "cpu" }
        print(qdp.run { source = source, encoder = encoder }.rows,
          qdp.run { source = source, encoder = encoder, shard = true }.first,
          #qdp.batches { source = source, encoder = encoder, shard = true }())
      ]])
      assert.equal("10\t8\t1\n", run("run job.lua", TORCHRUN).stdout)
      assert.equal("10\t8\t1\n", run("run job.lua", jobs.with(SRUN, TORCHRUN)).stdout)
    end)

    it("take the GPU of their local rank, modulo those there are", function()
      local gpus = #qdp.devices() - 1
      local expected = device.name == "cpu" and "cpu" or "cuda:" .. 5 % gpus
      local arguments = ENCODE:gsub("cuda:%d+", "cuda")
      assert.matches("rows, on " .. expected, run(arguments, jobs.with(SRUN, { SLURM_LOCALID = 5 })).stderr, 1, true)
    end)

    local has_open_mpi = support.shell("mpirun --version").stdout:find("Open MPI")
    local with_open_mpi = has_open_mpi and it or pending
    local cases = {
      { ranks = 3, rows = 10, command = "run job.yaml --device " .. device.name },
      { ranks = 4, rows = 2, command = ENCODE },
    }
    for _, case in ipairs(cases) do
      with_open_mpi(("equal the single run: mpirun -n %d on %d rows #large"):format(case.ranks, case.rows), function()
        jobs.write_csv(job.source.path, jobs.rows(case.rows, 3))
        support.write(folder .. "/job.yaml",
          "{ source: { path: in.csv, label: name }, scale: standard, encoder: angle, output: part.dlpack }")
        local result = support.shell(("mpirun -n %d --host localhost:%d --oversubscribe %s %s"):format(
          case.ranks, case.ranks, support.quote(support.program), case.command), {
          cwd = folder,
          env = { OMPI_ALLOW_RUN_AS_ROOT = 1, OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = 1, OMPI_MCA_oob_tcp_if_include = "lo" },
        })
        assert.equal(0, result.status, result.stderr)
        assert.equal(case.ranks, select(2, result.stderr:gsub("qdp: under mpirun", "")))
        assert_shards_are_whole()
      end)
    end
  end)
end)
