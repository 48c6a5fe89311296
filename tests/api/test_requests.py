"""What every route shares: tokens, errors, limits and the OpenAPI document."""

import stat
from pathlib import Path

import pytest


def test_only_the_owner_can_read_the_token_and_the_database(server):
    for path in server.database.parent.iterdir():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert path.suffix == ".token" or server.token.encode() not in path.read_bytes()


TRAIN = {"kind": "train", "dataset": "landau"}
SAMPLES = "/v1/models/maf/samples?beta=5.08&am=0.07&ns=6"


@pytest.mark.parametrize(
    "method, path, body, status, cause",
    [
        ("POST", "/v1/jobs", '{"kind": ', 400, "line 1"),
        ("POST", "/v1/jobs", '{"kind": "train", "kind": "tune"}', 400, "duplicate"),
        ("POST", "/v1/jobs", b'{"kind": "\xff"}', 400, "decode"),
        ("POST", "/v1/jobs", [1], 422, "object"),
        ("POST", "/v1/jobs", {}, 422, "kind is required"),
        ("POST", "/v1/jobs", {"kind": "bake"}, 422, "'bake'"),
        ("POST", "/v1/jobs", {"kind": "train"}, 422, "dataset is required"),
        ("POST", "/v1/jobs", {**TRAIN, "dataset": "absent"}, 404, "'absent'"),
        ("POST", "/v1/jobs", {**TRAIN, "epoch": 3}, 422, "'epoch'"),
        ("POST", "/v1/jobs", {**TRAIN, "method": "maf", "bins": 8}, 422, "'bins'"),
        ("POST", "/v1/jobs", {**TRAIN, "method": "maf", "epochs": "3"}, 422, "epochs"),
        ("POST", "/v1/jobs", {**TRAIN, "method": "maf", "epochs": 2.5}, 422, "whole"),
        ("POST", "/v1/jobs", {**TRAIN, "method": "maf", "hidden": [8, 0]}, 422, "hidden: item 2"),
        ("POST", "/v1/jobs", {**TRAIN, "seed": -1}, 422, "seed"),
        ("POST", "/v1/jobs", {**TRAIN, "observables": ["poly"]}, 422, "'poly'"),
        ("POST", "/v1/jobs", {**TRAIN, "where": {"am": 9}}, 422, "no ensemble"),
        ("POST", "/v1/jobs", {**TRAIN, "name": "a/b"}, 422, "name"),
        pytest.param("POST", "/v1/jobs", b" " * (2 << 20), 413, "1 MiB", id="oversized"),
        ("GET", "/v1/jobs/999999", None, 404, "999999"),
        ("GET", "/v1/jobs/first", None, 404, "first"),
        ("GET", "/v1/jobs?sort=id", None, 422, "'sort'"),
        ("GET", "/v1/ensembles/999999/history", None, 404, "999999"),
        ("GET", "/v1/models/maf@99", None, 404, "maf@99"),
        ("GET", "/v1/models/%ff%22", None, 404, "no model"),
        ("GET", "/v1/nothing", None, 404, "/v1/nothing"),
        ("DELETE", "/v1/datasets/landau%00.old", None, 400, "%00"),
        ("GET", SAMPLES + "&n=5%000", None, 400, "%00"),
        ("GET", SAMPLES + "&n%00s=5", None, 400, "%00"),
        ("POST", "/v1/datasets/landau/files?beta=5%00.04", "a\n1\n", 400, "%00"),
        ("GET", "/v1/models/a%2500", None, 404, "a%00"),
        ("PATCH", "/v1/jobs", None, 405, "POST, GET"),
        ("PUT", "/v1/datasets/x", {"action": "unheard"}, 422, "unheard"),
        ("PUT", "/v1/datasets/x", {"action": {"terms": {"plaq": 6}}}, 422, "per_site"),
        ("PUT", "/v1/datasets/a%20b", {}, 422, "name"),
        ("POST", "/v1/datasets/absent/files?beta=5", "a\n1\n", 404, "'absent'"),
        ("GET", SAMPLES + "&n=0", None, 422, "n: must be from 1"),
        ("GET", SAMPLES + "&count=5", None, 422, "'count'"),
        ("GET", SAMPLES + "&ns=8", None, 422, "twice"),
        ("GET", SAMPLES + "&nt=nan", None, 422, "nt=nan"),
        ("GET", SAMPLES + "&format=xml", None, 422, "'xml'"),
        ("GET", "/v1/models/maf/samples?beta=5.08&ns=6", None, 422, "am is missing"),
        ("POST", SAMPLES.replace("samples", "log-density"), {"rows": [[1]]}, 422, "row 1"),
        ("PUT", "/v1/models/x/file", b"LATFLOWM" + bytes(99), 422, "checksum"),
    ],
)
def test_a_bad_request_names_its_cause_and_changes_nothing(
    server, landau, method, path, body, status, cause
):
    def state():
        return [server.get(f"/v1/{things}") for things in ("datasets", "jobs", "models")]

    before = state()
    reply = server.request(method, path, body)
    assert (reply.status, reply.json()["status"]) == (status, status)
    assert cause in reply.detail
    assert state() == before


def test_a_huge_body_is_refused_before_it_is_sent(server):
    headers = {"Authorization": f"Bearer {server.token}", "Content-Length": str(1 << 40)}
    assert server.request("POST", "/v1/datasets/x/files", headers=headers).status == 413


def test_a_chunked_body_is_held_to_the_limit(server):
    connection = server.open("GET", "/v1/health")
    connection.getresponse().read()
    pieces = (b" " * 65536 for _ in range(40))
    connection.request("POST", "/v1/jobs", pieces, {"Authorization": f"Bearer {server.token}"})
    assert connection.getresponse().status == 413
    connection.close()


def test_the_openapi_schema_has_the_defaults_that_jobs_get(server, landau):
    (submit,) = [
        o for method, path, o in server.operations() if (method, path) == ("POST", "/v1/jobs")
    ]
    shapes = [
        s["properties"]
        for s in submit["requestBody"]["content"]["application/json"]["schema"]["anyOf"]
    ]
    (fields,) = [
        s for s in shapes if s["kind"]["const"] == "train" and s["method"]["const"] == "maf"
    ]
    spec = server.get("/v1/models/maf")["provenance"]["spec"]
    assert set(spec) <= set(fields)
    for key in ("batch", "activation", "validation_fraction", "seed"):
        assert spec[key] == fields[key]["default"]


def test_the_manual_lists_every_route(server):
    manual = "".join(page.read_text() for page in Path(__file__).parents[2].glob("docs/*.md"))
    for method, path, _ in server.operations():
        shown = path.replace("{name}", "NAME").replace("{id}", "ID")
        assert path == "/" or f"{method} {shown}" in manual


def test_lists_come_in_pages(server, landau):
    whole, paged, query = server.get("/v1/models")["items"], [], {}
    while query.get("cursor", 0) is not None:
        page = server.get("/v1/models", limit=3, **query)
        paged, query = paged + page["items"], {"cursor": page["next"]}
    assert paged == whole and len(whole) > 3
