"""Authenticated status requests to an idle daemon. Needs wrk."""

import os
import re
import subprocess
from pathlib import Path

from support.server import Server
from support.small_jobs import CHAINS


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def requests(report, folder):
    with Server(folder) as server:
        member = server.as_new_user("member")
        url = f"{server.url}/v1/jobs/{member.run('sample', **CHAINS)['id']}"
        command = ["wrk", "-t1", "-c16", "-d5s", "-H", f"Authorization: Bearer {member.token}", url]
        before = cpu_seconds(server)
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        assert "Non-2xx" not in output and "Socket errors" not in output, output
        count, rate = (
            float(re.search(p, output)[1]) for p in (r"(\d+) requests", r"Requests/sec:(.*)")
        )
        report.add("status requests per s", rate, at_least=10000)
        report.add(
            "status requests per s of the daemon's CPU time", count / (cpu_seconds(server) - before)
        )


PARTS = [requests]
