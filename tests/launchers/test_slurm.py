"""Each way to start a command under Slurm gives all the rows, once."""

from pathlib import Path

import pytest

EXAMPLE = Path(__file__).resolve().parents[2] / "scripts" / "examples" / "encode.sbatch"
ENCODE = "qdp encode in.npy --encoding amplitude --output out.npy"
SHELLS = ["salloc --ntasks=3", "srun --ntasks=3 --pty bash"]


def type_into(node, shell, command):
    node.run(
        "script", "--quiet", "--return", "--command", shell, "/dev/null", typed=f"{command}; exit\n"
    )


def test_srun_shards(node):
    node.run("srun", "--ntasks=3", *ENCODE.split())
    node.assert_whole(shards=3)


@pytest.mark.parametrize(("command", "shards"), [(ENCODE, None), (f"srun {ENCODE}", 3)])
def test_a_batch_script_shards_only_through_srun(node, command, shards):
    node.run("sbatch", "--wait", "--ntasks=3", "--wrap", command)
    node.assert_whole(shards)


@pytest.mark.parametrize("shell", SHELLS)
@pytest.mark.parametrize(
    ("command", "shards"),
    [
        (ENCODE, None),
        (f"setsid --wait {ENCODE}", None),
        (f"srun --overlap --ntasks=3 {ENCODE}", 3),
        (f"sbatch --wait --wrap '{ENCODE}'", None),
        (f"sbatch --wait --ntasks=3 --wrap 'srun {ENCODE}'", 3),
    ],
    ids=["itself", "detached", "srun", "sbatch", "sbatch-srun"],
)
def test_an_interactive_shell_shards_only_through_srun(node, shell, command, shards):
    type_into(node, shell, command)
    node.assert_whole(shards)


@pytest.mark.parametrize(
    ("command", "shards"),
    [
        (ENCODE, None),
        # These would be inherited from a step with one task on each of several nodes.
        (f"SLURM_STEP_TASKS_PER_NODE=1 {ENCODE}", None),
        (f"srun {ENCODE}", 2),
    ],
    ids=["itself", "from-many-nodes", "srun"],
)
def test_a_job_submitted_from_a_step_does_not_take_that_steps_shard(node, command, shards):
    submit = f"sbatch --wait --ntasks=2 --wrap '{command}'"
    node.run("srun", "--ntasks=3", "sh", "-c", f'[ "$SLURM_PROCID" != 0 ] || {submit}')
    node.assert_whole(shards)


def test_the_example_runs(node):
    node.run("sbatch", "--wait", "--nodes=1", EXAMPLE, "in.npy", "out.npy")
    node.assert_whole(shards=4)
