#!/usr/bin/env python3
"""Times qdp and its peers on the same inputs, and checks that their states agree.

Needs the qdp package and torch. Any other peer that is missing or fails is listed with the reason.
Exits with 1 if qdp fails or a peer's states differ from qdp's.
"""

from __future__ import annotations

import argparse
import contextlib
import dataclasses
import fnmatch
import json
import statistics
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import results
import switches
import training
from cases import RESULTS, Case, Inputs, all_cases
from chart import draw
from worker import PEERS, Measurement, PeerFailedError, Worker, takes

import qdp

# The peers form their angles in float32, which costs them up to about 1e-4.
MOST_DISTANCE = 1e-3
# A summary adds this to a peer's time, so that the cost of a call itself does not decide it.
SLACK_MS = 0.03
# A case is close if qdp takes more than this share of the fastest peer's time.
CLOSE_RATIO = 0.8


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filters", nargs="*", metavar="CASE", help="a name, or a pattern such as 'device/iqp/*'")
    add("--list", action="store_true", help="list the cases")
    add("--results", action="store_true", help="sweep Gram matrices and measurements instead")
    add("--training", action="store_true", help="sweep training steps instead")
    add("--switches", action="store_true", help="sweep scikit-learn, Qiskit and PennyLane instead")
    add("--dtype", nargs="+", choices=("complex64", "complex128"), help="of those three's states")
    add("--device", choices=("cpu", "cuda"), help="the GPU if there is one")
    add("--peers", nargs="+", choices=PEERS, metavar="PEER", help=f"of {', '.join(PEERS)}")
    add("--qubits", nargs="+", type=int, choices=range(1, 31), metavar="N")
    add("--rows", nargs="+", type=int, metavar="N", help="of a training step or a switch")
    add("--size", type=int, choices=range(1, 33), metavar="N", help="2^N amplitudes a large batch")
    add("--repeats", type=int, choices=range(1, 101), metavar="N", default=5)
    add("--turns", type=int, choices=range(1, 101), metavar="N", default=1, help="of a close case")
    add("--quick", action="store_true", help="16 qubits, 3 repeats, and no peer that compiles")
    add("--timeout", type=float, default=300, metavar="SECONDS", help="for one peer in one case")
    add("--folder", type=Path, help="where the inputs go while it runs")
    add("--json", type=Path, metavar="FILE", help="also write the results there, after each case")
    add("--chart", type=Path, metavar="FILE", help="also draw them there, as SVG")
    arguments = parser.parse_args()
    if arguments.quick:
        arguments.qubits, arguments.repeats = arguments.qubits or [16], min(arguments.repeats, 3)
        arguments.peers = arguments.peers or set(PEERS) - {"torch-compiled", "jax"}
    for path in (arguments.json, arguments.chart):
        if path and not path.parent.is_dir():
            parser.error(f"{path}: there is no folder {path.parent}")
    try:
        arguments.device = qdp.device(arguments.device)
    except qdp.DeviceError as error:
        parser.error(str(error))
    arguments.gpu = arguments.device.index is not None
    takes_rows = arguments.training or arguments.switches
    if arguments.dtype and not (arguments.results or takes_rows):
        parser.error("--dtype goes with --results, --training or --switches")
    if arguments.rows and not (takes_rows and min(arguments.rows) > 0):
        parser.error("--rows goes with --training or --switches, and takes numbers from 1 on")
    sizes = arguments.gpu, arguments.size or (28 if arguments.gpu else 24), arguments.qubits
    dtypes = arguments.dtype or ["complex64"]
    cases = list(results.sweep(*sizes, dtypes)) if arguments.results else []
    if arguments.training:
        cases += training.sweep(arguments.gpu, arguments.qubits, dtypes, arguments.rows)
    if arguments.switches:
        cases += switches.sweep(arguments.qubits, arguments.dtype or ["complex128"], arguments.rows)
    elif not cases:
        cases = all_cases(*sizes)
    arguments.cases = []
    for pattern in arguments.filters or ["*"]:
        matches = [case for case in cases if fnmatch.fnmatch(case.name, pattern)]
        if not matches:
            parser.error(f"no case matches {pattern!r}; --list shows them")
        arguments.cases += [case for case in matches if case not in arguments.cases]
    return arguments


def distance(ours: Measurement, theirs: Measurement) -> float:
    rows = ours.sketches.keys() & theirs.sketches.keys()
    return float(np.max([np.linalg.norm(ours.sketches[r] - theirs.sketches[r]) for r in rows]))


def ratio_to_fastest(times: dict[str, float]) -> float | None:
    others = [ms for name, ms in times.items() if name != "qdp"]
    return times["qdp"] / (min(others) + SLACK_MS) if others and "qdp" in times else None


def take_turns(
    case: Case, workers: dict[str, Worker], turns: int
) -> dict[str, Measurement | PeerFailedError]:
    """Each peer's best time. A machine's speed drifts, so one turn cannot decide a close case."""
    best: dict[str, Measurement] = {}
    failures: dict[str, PeerFailedError] = {}
    for turn in range(turns):
        for name in (name for name in workers if name not in failures):
            try:
                measured = workers[name].measure(case)
            except PeerFailedError as failure:
                failures[name] = failure
                continue
            if name not in best or measured.ms < best[name].ms:
                best[name] = measured
        ratio = ratio_to_fastest({name: measured.ms for name, measured in best.items()})
        if turn == 0 and (ratio is None or ratio <= CLOSE_RATIO):
            break
    return {name: failures.get(name) or best[name] for name in workers}


def run_case(case: Case, workers: dict[str, Worker], gpu: bool, turns: int) -> dict[str, Any]:
    """qdp comes first among the workers."""
    result: dict[str, Any] = {"name": case.name, **dataclasses.asdict(case), "peers": {}}
    ours = None
    entrants = {name: worker for name, worker in workers.items() if takes(name, case, gpu)}
    for name, measured in take_turns(case, entrants, turns).items():
        if isinstance(measured, PeerFailedError):
            result["peers"][name] = {"reason": str(measured)}
            continue
        entry: dict[str, Any] = {"ms": measured.ms, "rows_timed": measured.rows}
        if name == "qdp":
            ours = measured
            result.update(measured.from_lua)
        elif ours:
            entry["times_qdp"] = measured.ms / ours.ms
            if ours.sketches:
                apart = distance(ours, measured)
                entry["agrees"] = apart <= MOST_DISTANCE
                entry["distance"] = apart if np.isfinite(apart) else None
        if result.get("floor_ms"):
            entry["times_floor"] = measured.ms / result["floor_ms"]
        result["peers"][name] = entry
    return result


def print_line(*cells: str) -> None:
    print("{:<36} {:<15} {:>12} {:>9} {:>9}  {}".format(*cells).rstrip(), flush=True)


def print_case(result: dict[str, Any]) -> None:
    def cell(value: float | None, form: str) -> str:
        return "" if value is None else format(value, form)

    floor, lua = result.get("floor_ms"), result.get("lua_ms")
    print_line(result["name"], "floor" if floor else "", cell(floor, ".4f"), "", "", "")
    if lua:
        first = f"the first took {result['first_ms']:.1f} ms" if "first_ms" in result else ""
        times_floor = cell(floor and lua / floor, ".2f")
        print_line("", "qdp from Lua", cell(lua, ".4f"), times_floor, "", first)
    for name, entry in result["peers"].items():
        notes = [entry["reason"]] if "reason" in entry else []
        if name == "qdp" and "first_ms" in result and not lua:
            notes.append(f"the first took {result['first_ms']:.1f} ms")
        if "agrees" in entry:
            verdict = "agrees" if entry["agrees"] else "DIFFERS"
            notes.append(f"{verdict}: {cell(entry['distance'], '.0e') or 'not finite'}")
        if entry.get("rows_timed", result["rows"]) < result["rows"]:
            notes.append(f"scaled up from {entry['rows_timed']} rows")
        ratios = (cell(entry.get(key), ".2f") for key in ("times_floor", "times_qdp"))
        print_line("", name, cell(entry.get("ms"), ".4f"), *ratios, "; ".join(notes))


def print_summary(cases: list[dict[str, Any]]) -> None:
    """For each kind of result, qdp's time over that of the fastest peer."""
    for kind in RESULTS:
        ratios = {}
        for case in (case for case in cases if case["kind"] == kind):
            times = {name: entry["ms"] for name, entry in case["peers"].items() if "ms" in entry}
            if (ratio := ratio_to_fastest(times)) is not None:
                ratios[case["name"]] = ratio
        if ratios:
            worst = max(ratios, key=ratios.__getitem__)
            print(
                f"{kind}: qdp over the fastest peer in {len(ratios)} shapes: median "
                f"{statistics.median(ratios.values()):#.3g}, worst {ratios[worst]:#.3g} ({worst})"
            )


def start_workers(
    arguments: argparse.Namespace, inputs: Inputs, stack: contextlib.ExitStack
) -> dict[str, Worker]:
    workers = {}
    for name in PEERS:
        chosen = name == "qdp" or name in (arguments.peers or PEERS)
        if chosen and any(takes(name, case, arguments.gpu) for case in arguments.cases):
            workers[name] = Worker(
                name, arguments.gpu, inputs, arguments.repeats, arguments.timeout
            )
            stack.callback(workers[name].close)
    for name, worker in workers.items():
        worker.wait_until_ready()
        print(f"{name}: {worker.version or f'will not run: {worker.failure}'}")
    return workers


def main() -> int:
    arguments = parse_arguments()
    if arguments.list:
        print("\n".join(case.name for case in arguments.cases))
        return 0
    device = arguments.device
    print(f"{device.name} ({device.model})")
    report: dict[str, Any] = {"device": device.name, "model": device.model, "cases": []}
    with contextlib.ExitStack() as stack:
        folder = tempfile.TemporaryDirectory(prefix="qdp-bench-", dir=arguments.folder)
        inputs = Inputs(Path(stack.enter_context(folder)))
        workers = start_workers(arguments, inputs, stack)
        report["peers"] = {
            name: {"reason": worker.failure} if worker.failure else {"version": worker.version}
            for name, worker in workers.items()
        }
        running = {name: w for name, w in workers.items() if name == "qdp" or not w.failure}
        print_line("case", "peer", "ms", "x floor", "x qdp", "")
        for case in arguments.cases:
            inputs.prepare(case)
            report["cases"].append(run_case(case, running, arguments.gpu, arguments.turns))
            print_case(report["cases"][-1])
            if arguments.json:
                arguments.json.write_text(json.dumps(report, indent=1) + "\n")
    print_summary(report["cases"])
    if arguments.chart:
        arguments.chart.write_text(draw(report), encoding="utf-8")
    entries = [case["peers"] for case in report["cases"]]
    agreed = all(entry.get("agrees", True) for peers in entries for entry in peers.values())
    return 0 if agreed and all("ms" in peers["qdp"] for peers in entries) else 1


if __name__ == "__main__":
    sys.exit(main())
