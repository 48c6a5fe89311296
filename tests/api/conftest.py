import numpy as np
import pytest
from support.landau import Landau
from support.server import Server


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server"), "--max-upload-mb", "64") as running:
        yield running


@pytest.fixture
def name(request):
    """A dataset and model name that no other test uses."""
    return "".join(c if c.isalnum() else "_" for c in request.node.name)[-60:].lstrip("_")


@pytest.fixture
def rng():
    return np.random.default_rng(2027)


@pytest.fixture(scope="session")
def landau(server):
    """A small Landau grid as the dataset `landau`, with a model of each method under its name."""
    truth = Landau()
    grid = truth.grid(1, 1000, (0.05, 0.07, 0.09, 0.11), (6, 8, 10), (-2.2, -0.7, 0.7, 2.2))
    server.create("landau", grid, action="wilson")
    server.run("train", dataset="landau", name="microcanonical")
    server.run("train", dataset="landau", name="reweight", method="reweight", replicas=32)
    for method in ("maf", "spline"):
        size = {"blocks": 2, "hidden": [16, 16], "epochs": 6, "learning_rate": 0.01}
        server.run("train", dataset="landau", name=method, method=method, replicas=1, **size)
    return truth
