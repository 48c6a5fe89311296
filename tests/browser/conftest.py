import pytest
from support.browser import LAPTOP, Browser
from support.landau import Landau
from support.server import Server


@pytest.fixture(scope="session")
def chromium(tmp_path_factory):
    with Browser(tmp_path_factory.mktemp("browser")) as browser:
        yield browser


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """With a small Landau grid as the dataset and model `landau`, and reweighted as `rows`."""
    with Server(tmp_path_factory.mktemp("server")) as running:
        grid = Landau().grid(1, 1000, (0.05, 0.07, 0.09, 0.11), (6, 8, 10), (-2.2, -0.7, 0.7, 2.2))
        running.create("landau", grid, action="wilson")
        running.run("train", dataset="landau", name="rows", method="reweight", replicas=8)
        running.run("train", dataset="landau", replicas=12)
        yield running


@pytest.fixture
def empty_server(tmp_path):
    with Server(tmp_path) as running:
        yield running


def visit(browser, server):
    """Afterwards, the console must be clean, and every request must have gone to the server."""
    browser.resize(LAPTOP)
    browser.sign_in(server)
    yield browser
    browser.driver.get("about:blank")
    own = (f"{server.url}/", f"blob:{server.url}/", "data:", "about:blank")
    requests, complaints = browser.requests(), browser.complaints()
    assert requests and [url for url in requests if not url.startswith(own)] == []
    assert [url for url in requests if server.token in url.split("#")[0]] == []
    assert complaints == []


@pytest.fixture
def page(chromium, server):
    yield from visit(chromium, server)


@pytest.fixture
def first_visit(chromium, empty_server):
    yield from visit(chromium, empty_server)
