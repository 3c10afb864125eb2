"""Under torchrun a call takes its worker's share of the rows only if it asks."""

import numpy as np
import pytest
from cluster import free_ports

pytest.importorskip("torch")

WORKER = """
import os
import numpy as np, qdp

rank = int(os.environ["RANK"])
qdp.run("in.npy", "amplitude", output="out.npy", shard=True)
qdp.Encoder("amplitude").gram("in.npy", output="gram.npy", shard=True)
batches = qdp.batches("in.npy", "amplitude", batch=2, shard=True)
np.save(f"batches-{rank:05}-of-00003.npy", np.concatenate([np.asarray(s) for s, *_ in batches]))
if rank == 0:
    qdp.run("in.npy", "amplitude", output="all.npy")
"""


def run_workers(place, *launcher):
    (place.folder / "worker.py").write_text(WORKER)
    address = ["--master-addr=127.0.0.1", f"--master-port={free_ports(1)[0]}"]
    place.run(*launcher, "torchrun", *address, "--nproc-per-node=3", "worker.py")
    place.assert_whole(shards=3)
    place.assert_whole(shards=3, name="batches")
    place.assert_whole(name="all")
    gram = np.concatenate([np.load(path) for path in sorted(place.folder.glob("gram-*"))])
    assert np.abs(gram - (place.states @ place.states.T) ** 2).max() < 1e-5


def test_workers_share_the_rows(here):
    run_workers(here)


def test_workers_share_the_rows_inside_a_step(node):
    run_workers(node, "srun", "--ntasks=1")
