"""The public folders import as they are, and an upload that unpacks without end is refused."""

import gzip
import json
import os
import re
import subprocess

import numpy as np
from support.server import PROGRAM

from .data_checks import DATA, is_present


def import_as_it_is(server, folder):
    environment = {**os.environ, "LATFLOW_URL": server.url, "LATFLOW_TOKEN": server.token}
    command = [PROGRAM, "import", DATA / "public" / folder, "--dataset", folder, "--json"]
    return json.loads(subprocess.check_output(command, env=environment))["ensembles"]


def public_folders(server, report):
    if not is_present("public/deborah-nf4-clover") or not is_present("public/frankfurt-mc-tools"):
        return
    ensembles = import_as_it_is(server, "deborah-nf4-clover")
    source = (DATA / "public/deborah-nf4-clover/SOURCE.md").read_text()
    means = dict(np.array(re.findall(r"\| (0\.\d+) \| (\S+) \|", source), float))
    misses = [
        server.get(f"/v1/ensembles/{e['id']}/moments", observable="pbp")["mean"]["value"]
        - means[e["parameters"]["kappa"]]
        for e in ensembles
    ]
    report.add("clover folder: rows", sum(e["rows"] for e in ensembles), 100000, 100000)
    report.add("clover folder: largest difference in a mean", np.abs(misses).max(), at_most=5e-9)
    equal = 0
    for ensemble in import_as_it_is(server, "frankfurt-mc-tools"):
        for stream in (chain["stream"] for chain in ensemble["chains"]):
            file = f"public/frankfurt-mc-tools/{ensemble['parameters']['beta']:.3f}_{stream}.dat"
            rows = server.get(
                f"/v1/ensembles/{ensemble['id']}/history", stream=stream, format="npy"
            )
            equal += np.array_equal(rows[:, :-1], np.loadtxt(DATA / file))
    report.add("Frankfurt folder: files stored as NumPy reads them", equal, 6, 6)


def unpacking_limit(server, report):
    body = gzip.compress(b"a\n1\n") + gzip.compress(b"\n" * (1 << 20)) * 2100
    before = server.megabytes("VmHWM")
    reply = server.request("POST", "/v1/datasets/big/files", body, create=True, beta=5)
    report.add("a file that unpacks past 2 GiB: status", reply.status, 413, 413)
    report.add("  added peak memory, MB", server.megabytes("VmHWM") - before, at_most=20)


CHECKS = [public_folders, unpacking_limit]
