"""A Slurm cluster of one node, on loopback, with its own key, ports and folder."""

import contextlib
import getpass
import os
import socket
import subprocess
import time
from pathlib import Path

CONFIGURATION = """
ClusterName=qdp
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoInAddrAny,NoCtldInAddrAny
SlurmUser={user}
SlurmdUser={user}
AuthType=auth/munge
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,sched_interval=1
SlurmdParameters=config_overrides
LaunchParameters=use_interactive_step
MessageTimeout=60
ReturnToService=2
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=64 Gres=gpu:4
PartitionName=all Nodes=ALL Default=YES State=UP
"""


def free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)
        ]
        return [each.getsockname()[1] for each in sockets]


def wait_until(condition, what):
    deadline = time.monotonic() + 300  # only so that a hang ends
    while not condition():
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.1)


@contextlib.contextmanager
def running(command, environment, log):
    with log.open("w") as output:
        daemon = subprocess.Popen(command, env=environment, stdout=output, stderr=output)
    try:
        yield daemon
    finally:
        daemon.terminate()
        daemon.wait()


@contextlib.contextmanager
def slurm(folder: Path):
    """Starts the cluster, and gives the environment in which Slurm's commands reach it."""
    host = socket.gethostname().split(".")[0]
    (folder / "slurm.conf").write_text(
        CONFIGURATION.format(host=host, user=getpass.getuser(), folder=folder, ports=free_ports(2))
    )
    # The node claims four GPUs, which is enough for a job to ask for them.
    (folder / "gres.conf").write_text("Name=gpu File=/dev/null,/dev/zero,/dev/full,/dev/random\n")
    key = folder / "munge.key"
    key.touch(mode=0o600)
    key.write_bytes(os.urandom(128))
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("SLURM", "SBATCH"))}
    environment["SLURM_CONF"] = str(folder / "slurm.conf")
    environment["PATH"] += ":/usr/sbin"
    munged = ["munged", "--foreground", "--force", f"--key-file={key}"] + [
        f"--{option}={folder}/munge.{name}"
        for option, name in [("socket", "socket"), ("pid-file", "pid"), ("seed-file", "seed")]
    ]

    def node_is_idle():
        for daemon in daemons:
            log = folder / f"{daemon.args[0]}.log"
            assert daemon.poll() is None, log.read_text()
        state = ["sinfo", "--noheader", "--format=%T"]
        return subprocess.run(state, env=environment, capture_output=True).stdout == b"idle\n"

    with contextlib.ExitStack() as stack:
        daemons = []
        for command in munged, ["slurmctld", "-D"], ["slurmd", "-D"]:
            log = folder / f"{command[0]}.log"
            daemons.append(stack.enter_context(running(command, environment, log)))
            wait_until((folder / "munge.socket").exists, "munged")
        wait_until(node_is_idle, "the node")
        stack.callback(subprocess.run, ["scancel", "--partition=all"], env=environment)
        yield environment
