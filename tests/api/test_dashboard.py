"""The dashboard's files, and the routes that were made for its views."""

import gzip
import re

import numpy as np
import pytest

PLACE = {"am": 0.06, "ns": 8}


def test_the_page_is_public_and_confined_to_its_own_server(server):
    page = server.request("GET", "/", headers={})
    policy = page.headers["Content-Security-Policy"]
    for rule in ("default-src 'none';", "script-src 'self';", "frame-ancestors 'none'"):
        assert rule in policy
    names = re.findall(r'"(assets/[^"]+)"', page.body.decode())
    assert len(names) == 3
    for name in names:
        asset = server.request("GET", f"/{name}", headers={})
        assert asset.headers["Content-Encoding"] == "gzip" and gzip.decompress(asset.body)
    assert server.request("GET", "/assets/missing.js").status == 404


@pytest.mark.parametrize("errors", [True, False])
def test_a_scan_is_the_moments_across_the_support(server, landau, errors):
    scan = server.get("/v1/models/microcanonical/scan", count=5, errors=errors, **PLACE)
    assert [scan["points"][i]["coupling"] for i in (0, -1)] == scan["range"]
    for point in scan["points"]:
        alone = server.moments("microcanonical", beta=point["coupling"], **PLACE)
        for name in ("mean", "susceptibility", "kurtosis"):
            assert point[name]["value"] == pytest.approx(alone[name]["value"])
            assert point[name]["error"] == (pytest.approx(alone[name]["error"]) if errors else None)
    beyond = {"beta": scan["range"][1] + 1e-6, **PLACE}
    assert server.request("GET", "/v1/models/microcanonical/moments", **beyond).status == 422


def test_a_line_has_the_transitions_that_the_job_finds(server, landau):
    line = server.get("/v1/models/microcanonical/line", ns=8, count=7)["points"]
    masses = [point["parameters"]["am"] for point in line]
    assert masses == pytest.approx(np.linspace(0.05, 0.11, 7))
    job = server.run("transition", model="microcanonical", grid={"am": masses[:2], "ns": 8})
    for found, point in zip(job["result"]["points"], line):
        assert point["transitions"][0]["beta_pc"] == pytest.approx(found["beta_pc"])


def test_a_place_without_support_is_an_answer(server, landau):
    scan = server.get("/v1/models/microcanonical/scan", am=0.5, ns=8)
    assert (scan["range"], scan["points"]) == (None, []) and "am=0.5" in scan["warnings"][0]
    line = server.get("/v1/models/reweight/line", ns=8, count=7, errors=False)["points"]
    assert [point["range"] is not None for point in line] == [True, False] * 3 + [True]
    for query in ({"ns": 8, "am": 0.06}, {"along": "beta", **PLACE}, {"along": "x"}, {}):
        assert server.request("GET", "/v1/models/reweight/line", **query).status == 422


def test_a_histogram_without_errors_has_the_same_density(server, landau):
    query = {"observable": "pbp", "bins": 12, **landau.point(0, **PLACE)}
    full, quick = (
        server.get("/v1/models/microcanonical/histogram", errors=errors, **query)
        for errors in (True, False)
    )
    assert quick["density"] == full["density"] and set(quick["error"]) == {None}


def test_an_outline_keeps_every_extreme(server, name, rng):
    streams = [rng.normal(size=(length, 1)) for length in (1003, 410, 20)]
    (ensemble,) = server.create(name, [({"beta": 1}, streams)], columns="x")
    path = f"/v1/ensembles/{ensemble['id']}"
    server.call("PATCH", path, {"discard": 100})
    outline = server.get(f"{path}/outline", observable="x", buckets=9, **{"from": 50})
    assert (outline["to"], outline["rows_per_bucket"]) == (1003, 106)
    for chain, rows in zip(outline["chains"], streams):
        buckets = [rows[first : first + 106] for first in range(50, len(rows), 106)]
        assert (chain["length"], chain["discard"]) == (len(rows), 100)
        for key in ("min", "mean", "max"):
            assert chain[key] == pytest.approx([getattr(bucket, key)() for bucket in buckets])
    assert server.request("GET", f"{path}/outline", observable="x", **{"from": 1003}).status == 422


def test_a_survey_measures_the_overlap_of_neighbours(server, name, rng):
    """Two unit Gaussians a distance 1 apart share 61.7% of their area."""
    places = [(2, 1), (1, 1), (9, 1), (1, 2)]
    data = [({"beta": b, "m": m}, rng.normal(b, 1, (8000, 1))) for b, m in places]
    ids = {tuple(e["parameters"].values()): e["id"] for e in server.create(name, data, columns="x")}
    server.call("PATCH", f"/v1/ensembles/{ids[1, 2]}", {"discard": 8000})
    survey = server.get(f"/v1/datasets/{name}/survey", observable="x")["ensembles"]
    assert [e["id"] for e in survey] == [ids[1, 1], ids[2, 1], ids[9, 1], ids[1, 2]]
    assert [e["next"] for e in survey] == [ids[2, 1], ids[9, 1], None, None]
    assert [e["overlap_with_next"] for e in survey[:2]] == pytest.approx([0.617, 0], abs=0.03)
    alone = server.get(f"/v1/ensembles/{ids[1, 1]}/moments", observable="x")
    assert survey[0]["tau_int"] == alone["tau_int"] and survey[3]["mean"] is None


def test_analyses_are_found_by_kind_and_model(server, landau):
    grid = landau.point(0, 0.07, 8)
    jobs = [server.run("interpolate", model=m, grid=grid)["id"] for m in ("reweight", "maf")]

    def found(**query):
        return [job["id"] for job in server.get("/v1/analyses", limit=1, **query)["items"]]

    assert found(kind="tune,interpolate") == jobs[1:]
    assert found(model=server.get(f"/v1/jobs/{jobs[0]}")["spec"]["model"]) == jobs[:1]
    assert found(kind="interpolate", cursor=jobs[1]) == jobs[:1] and found(kind="none") == []
    assert "version" in server.request("GET", "/v1/analyses", model="maf").detail
