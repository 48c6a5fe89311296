"""Writes the database that later versions must open, with one of everything, and what it answers.

Run it once for each release: PYTHONPATH=tests /usr/bin/python3 -m support.fixture
"""

import hashlib
import json
import lzma
import sqlite3
import tempfile
from contextlib import closing
from urllib.parse import urlencode

import pytest

from support.landau import Landau
from support.server import ROOT, Server, eventually
from support.small_jobs import CHAINS, FLOW

FIXTURES = ROOT / "tests/fixtures"


def fetch(server, path):
    reply = server.request("GET", path)
    assert reply.status == 200, (path, reply.body)
    is_json = reply.headers.get_content_type() == "application/json"
    return reply.json() if is_json else hashlib.sha256(reply.body).hexdigest()


def assert_contains(found, expected, where):
    """A later version may add fields, and another processor rounds differently."""
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_contains(found[key], value, f"{where} {key}")
    elif isinstance(expected, list):
        assert len(found) == len(expected), where
        for item, value in zip(found, expected):
            assert_contains(item, value, where)
    else:
        assert found == (
            pytest.approx(expected, 1e-3) if isinstance(expected, float) else expected
        ), where


def add_models(ada):
    """Returns queries whose answers depend on the weights."""
    grid = Landau().grid(1, 200, (0.05, 0.07, 0.09, 0.11), (6, 8), (-2.2, -0.7, 0.7, 2.2))
    at = ada.create("landau", grid, action="wilson")[1]["parameters"]
    ada.call("PATCH", "/v1/ensembles/1", {"discard": 10})
    methods = ["microcanonical", "reweight", "maf", "spline"]
    for method in methods:
        size = FLOW if method in ("maf", "spline") else {"replicas": 2}
        ada.run("train", dataset="landau", name=method, **{**size, "method": method})
    for _ in range(2):
        ada.call("PUT", "/v1/models/copy/file", ada.request("GET", "/v1/models/maf/file").body)
    ada.call("DELETE", "/v1/models/copy@2")
    small = {"networks": 2, "examples": 1000, "epochs": 1, "universality": "mean-field"}
    ada.run("critical-mass", model="reweight", method="vit", **small)
    ada.run("interpolate", model="reweight", grid={name: [value] for name, value in at.items()})
    return [f"/v1/models/{method}/samples?n=3&seed=1&{urlencode(at)}" for method in methods]


def add_lattice_jobs(ada):
    """Returns a job that can be extended."""
    headers = {"Authorization": f"Bearer {ada.token}", "Idempotency-Key": "first"}
    request = {"kind": "sample", "dataset": "o2", "keep_every": 25, "chains": 2, **CHAINS}
    chains = ada.request("POST", "/v1/jobs?wait=600", request, headers).json()["id"]
    anneal = {"kind": "anneal", "theory": CHAINS["theory"], "to": {"beta": 0.6}, "walkers": 16}
    path = {"theory": anneal["theory"], "to": anneal["to"], "steps": 2}
    ada.run("train-sampler", name="drift", **path, epochs=2, batch=16)
    ada.run("sweep", job=anneal, grid={"steps": [2, 4]})
    ada.failure("train", dataset="landau", name="lost", method="maf", learning_rate=1e8, replicas=1)
    return chains


def write_fixture(folder):
    with Server(folder, workers=1) as server:
        ada = server.as_new_user("ada")
        server.as_new_user("reader", "viewer", days=36500)
        server.as_new_user("lapsed", days=1e-6)
        paths, chains = add_models(ada), add_lattice_jobs(ada)
        cancelled = ada.submit("sample", **CHAINS, every=10**6)
        ada.call("POST", f"/v1/jobs/{cancelled}/cancel")
        paths += ["/v1/datasets/landau", "/v1/ensembles/1/history", "/v1/jobs/3/metrics"]
        paths += ["/v1/datasets/o2", f"/v1/jobs/{chains}/rows", f"/v1/jobs/{chains}/configurations"]
        paths += [f"/v1/jobs/{job['id']}" for job in ada.get("/v1/jobs")["items"]]
        paths += [f"/v1/models/{m['name']}@{m['version']}" for m in ada.get("/v1/models")["items"]]
        replies = {path: fetch(ada, path) for path in paths}
        running = ada.submit("sample", **CHAINS, every=4000, thermalisation=0)
        unfinished = [running, ada.submit("sample", after=running, priority=3, **CHAINS)]
        eventually(lambda: ada.get(f"/v1/jobs/{running}")["progress"] > 0)
        version = ada.get("/v1/health")["version"]
    with closing(sqlite3.connect(server.database)) as db:
        for (table,) in db.execute(
            "SELECT name FROM sqlite_schema WHERE type = 'table'"
        ).fetchall():
            assert db.execute(f"SELECT count(*) FROM {table}").fetchone()[0], f"{table} is empty"
    record = {
        "token": ada.token,
        "replies": replies,
        "unfinished": unfinished,
        "extendable": chains,
    }
    (FIXTURES / f"{version}.db.xz").write_bytes(lzma.compress(server.database.read_bytes()))
    (FIXTURES / f"{version}.json.xz").write_bytes(lzma.compress(json.dumps(record).encode()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        write_fixture(temporary)
