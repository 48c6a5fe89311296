"""A real two-node Slurm on loopback. `./run test slurm` gives it a network namespace of its own."""

import tempfile
from pathlib import Path

import pytest
from support.cluster import Cluster
from support.server import Server


@pytest.fixture(scope="session")
def cluster():
    with tempfile.TemporaryDirectory() as folder, Cluster(Path(folder)) as running:
        yield running


@pytest.fixture
def server(cluster, tmp_path):
    with Server(tmp_path, *cluster.options(tmp_path, retries=2)) as running:
        yield running
