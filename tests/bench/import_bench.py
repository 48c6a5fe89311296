"""Importing a long table, beside NumPy merely reading it."""

import os
import resource
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
from support.server import PROGRAM, Server

from .timing import peer_pythons, seconds

ROWS = 10**7
STYLES = {"8 decimals": "%d %.8f %.8f\n", "savetxt's 19 digits": "%.18e %.18e %.18e\n"}
LOADTXT = """import numpy, sys, time
start = time.process_time()
numpy.loadtxt(sys.argv[1])
print(time.process_time() - start, numpy.__version__)"""


def write_table(path, style):
    rng, step = np.random.default_rng(1), 10**5
    with path.open("w") as out:
        out.write("# traj plaq pbp\n")
        for first in range(0, ROWS, step):
            rows = np.column_stack([np.arange(first, first + step), rng.uniform(0.1, 1, (step, 2))])
            out.write(style * step % tuple(rows.ravel().tolist()))


def loadtxt_seconds(path):
    """By NumPy's version: this Python's, and the peers' if they have one."""
    found = {}
    for python in [[sys.executable], peer_pythons()[0]]:
        for _ in range(2):
            done = subprocess.run([*python, "-c", LOADTXT, path], capture_output=True, text=True)
            if done.returncode == 0:
                taken, version = done.stdout.split()
                found[version] = min(float(taken), found.get(version, np.inf))
    return found


def daemon_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def run_import(server, folder, dataset):
    """The processor time of the daemon and of the client."""
    environment = {**os.environ, "LATFLOW_URL": server.url, "LATFLOW_TOKEN": server.token}
    command = [PROGRAM, "import", folder, "--dataset", dataset]
    before = daemon_seconds(server), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    after = daemon_seconds(server), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    return np.subtract(after, before)


def latencies_during(server, work):
    (ensemble,) = server.create(
        "small", [({"beta": 1}, np.random.default_rng(1).random((1000, 2)))]
    )
    worker, taken = threading.Thread(target=work), []
    worker.start()
    while worker.is_alive():
        path = f"/v1/ensembles/{ensemble['id']}/moments"
        taken.append(seconds(lambda: server.get(path, observable="pbp")))
        time.sleep(0.01)
    return 1e3 * np.array(taken)


def importing(report, folder):
    run = Path(folder) / "b5.04"
    run.mkdir()
    for name, style in STYLES.items():
        write_table(run / "history.dat", style)
        with Server(folder) as server:
            daemon, client = min((run_import(server, run, f"d{i}") for i in range(3)), key=sum)
            report.add(f"10^7 rows, {name}: the daemon's CPU seconds", daemon)
            report.add(f"10^7 rows, {name}: the client's CPU seconds", client)
            for version, peer in loadtxt_seconds(run / "history.dat").items():
                report.add(f"  loadtxt of NumPy {version}: CPU seconds", peer)
                report.add("  daemon over that", daemon / peer, at_most=0.5)
                report.add("  daemon and client over that", (daemon + client) / peer, at_most=0.5)
            report.add(
                "  again, unchanged: the daemon's CPU seconds", run_import(server, run, "d0")[0]
            )
            report.add("  peak memory, MB", server.megabytes("VmHWM"), at_most=200)
            waits = latencies_during(server, lambda: run_import(server, run, "busy"))
            report.add("  a query meanwhile: median, ms", np.median(waits))
            report.add("  a query meanwhile: slowest, ms", waits.max(), at_most=500)
        server.database.unlink()


PARTS = [importing]
