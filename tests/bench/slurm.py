"""What a task costs on Slurm beyond its own work, from tasks that do next to none."""

import tempfile
from pathlib import Path

from support.cluster import Cluster
from support.landau import Landau
from support.report import Report
from support.server import Server

from .timing import seconds

SLOTS = 4


def daemon_seconds(server):
    """Of its own processor time and that of the Slurm commands that it ran."""
    ticks = Path(f"/proc/{server.process.pid}/stat").read_text().split()[13:17]
    return sum(map(int, ticks)) / 100


with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder), array_size=1001) as cluster:
    with Server(folder, *cluster.options(folder)) as server:
        server.create("landau", Landau().grid(1, 100, [0.07], [8], (-1, 1)), action="wilson")
        report, spec = Report(), {"dataset": "landau", "method": "reweight", "executor": "slurm"}
        report.add("a job of one task, s", seconds(lambda: server.run("train", replicas=1, **spec)))
        before, tasks = daemon_seconds(server), 100
        taken = seconds(lambda: server.run("train", replicas=tasks, **spec))
        report.add("a processor's time lost per task, s", taken * SLOTS / tasks)
        report.add(
            "the daemon's time per task, ms", 1e3 * (daemon_seconds(server) - before) / tasks
        )
