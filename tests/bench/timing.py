"""Clocks, and the peers that run beside latflow.

The peers are scripts in the folder LATFLOW_PEERS, run by the Python LATFLOW_PEER_PYTHON, which
needs JAX, optax and pymbar. Without them the ratios are left out.
"""

import json
import os
import shutil
import subprocess
import time
from pathlib import Path

from support.server import ROOT

PEERS = Path(os.environ.get("LATFLOW_PEERS", ROOT.parent / "shared/peers"))
CORE = max(os.sched_getaffinity(0))  # The one that the peers pin themselves to.


def peer_pythons():
    if "LATFLOW_PEER_PYTHON" in os.environ:
        return [[os.environ["LATFLOW_PEER_PYTHON"]]]
    return [["python3"], ["micromamba", "run", "-n", "peers", "python"]]


def run_peer(script, *arguments):
    for python in peer_pythons():
        if shutil.which(python[0]) and (PEERS / script).exists():
            command = [*python, PEERS / script, *arguments]
            done = subprocess.run(command, capture_output=True, text=True)
            if done.returncode == 0:
                return json.loads(done.stdout.splitlines()[-1])
    print(f"(no peer for {script}; set LATFLOW_PEERS and LATFLOW_PEER_PYTHON)")
    return {}


def seconds(call):
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best(call, repeats=3):
    return min(seconds(call) for _ in range(repeats))


def compare(report, name, rate, peer_rate, target):
    report.add(f"{name}, latflow", rate)
    if peer_rate:
        report.add(f"{name}, peer", peer_rate)
        report.add(f"{name}, ratio", rate / peer_rate, at_least=target)
