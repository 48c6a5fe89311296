"""What every density model answers, and what it refuses."""

import io
import json
import os

import numpy as np
import pytest
from support.landau import STATISTICS
from support.server import Server

LEARNED = ["microcanonical", "maf", "spline"]
METHODS = [*LEARNED, "reweight"]


@pytest.fixture
def at(landau):
    return landau.point(0.2, 0.07, 8)


@pytest.mark.parametrize("model", METHODS)
def test_samples_have_the_models_own_moments_and_histogram(server, at, model):
    count = 40000
    rows = server.samples(model, count, **at)
    for column, observable in enumerate(("plaq", "pbp")):
        found, x = server.moments(model, observable, **at), rows[:, column]
        assert abs(x.mean() - found["mean"]["value"]) < 4 * x.std() / count**0.5
        assert (
            abs(x.var() - found["variance"]["value"])
            < 4 * ((x - x.mean()) ** 2).std() / count**0.5
        )
        assert found["susceptibility"]["value"] == pytest.approx(2048 * found["variance"]["value"])
    found = server.get(f"/v1/models/{model}/histogram", observable="plaq,pbp", bins="5,4", **at)
    expected = count * np.array(found["density"]) * np.outer(*map(np.diff, found["edges"]))
    counted = np.histogram2d(*rows.T, found["edges"])[0]
    assert expected.sum() > 0.998 * count
    assert (abs(counted - expected) < 5 * np.sqrt(expected + 4)).all()


@pytest.mark.parametrize("model", LEARNED)
def test_the_density_integrates_to_one_and_has_the_samples_mean(server, at, model):
    rows = server.samples(model, 10000, **at)
    axes = [np.linspace(x.mean() - 7 * x.std(), x.mean() + 7 * x.std(), 220) for x in rows.T]
    points = np.stack(np.meshgrid(*axes), -1).reshape(-1, 2)
    mass = np.exp(server.log_density(model, points, **at)) * np.prod([a[1] - a[0] for a in axes])
    assert mass.sum() == pytest.approx(1, abs=2e-3)
    assert (abs(mass @ points - rows.mean(0)) < 4 * rows.std(0) / 100).all()


@pytest.mark.parametrize("model", LEARNED)
def test_every_observable_responds_to_every_condition(server, at, model):
    before = server.samples(model, 50, **at)
    for parameter, step in (("beta", 5e-4), ("am", 5e-4), ("ns", 1)):
        after = server.samples(model, 50, **{**at, parameter: at[parameter] + step})
        assert (abs(after - before).mean(0) > 1e-5).all()


def test_the_formats_agree_and_a_seed_repeats(server, at):
    path = "/v1/models/spline/samples"
    fresh = server.get(path, n=9000, **at)
    exact = server.samples("spline", 9000, fresh["seed"], **at)
    text = server.request("GET", path, n=9000, seed=fresh["seed"], format="csv", **at)
    assert fresh["columns"] == ["plaq", "pbp"] and text.body.startswith(b"plaq,pbp\n")
    assert np.allclose(fresh["rows"], exact, rtol=1e-14, atol=0)
    assert np.allclose(
        np.loadtxt(io.BytesIO(text.body), delimiter=",", skiprows=1), exact, rtol=1e-14, atol=0
    )
    assert text.headers["Latflow-Extrapolated"] == "false"
    assert server.get(path, n=3, **at)["rows"] != fresh["rows"][:3]
    as_json = server.call(
        "POST", "/v1/models/spline/log-density", {"rows": exact[:5].tolist()}, **at
    )
    assert np.allclose(as_json["log_density"], server.log_density("spline", exact[:5], **at))


@pytest.mark.parametrize("format", ["csv", "npy"])
def test_tables_carry_the_warnings_and_flags_of_the_json_reply(server, name, rng, format):
    ensembles = [({"beta": b}, rng.normal(b, 1, (300, 3))) for b in (0, 1, 2)]
    action = {"terms": {"plaq": 1}, "per_site": False}
    server.create(name, ensembles, columns="plaq,pbp_1,pbp_2", action=action)
    server.run("train", dataset=name, method="reweight", replicas=4)
    for route in ("samples", "histogram"):
        path, at = f"/v1/models/{name}/{route}", {"beta": 2.02, "extrapolate": True}
        at |= {"observable": "pbp"} if route == "histogram" else {}
        full = server.get(path, **at)
        headers = server.request("GET", path, format=format, **at).headers
        assert json.loads(headers["Latflow-Warnings"]) == full["warnings"] != []
        for flag in ("version", "stale", "extrapolated", "bridged", "includes_noise"):
            assert json.loads(headers["Latflow-" + flag.replace("_", "-")]) == full[flag]


def test_warnings_that_overflow_their_header_are_counted(server, name, rng):
    names = [f"{letter * 60}" for letter in "abcdefghijklmnopqrstuvw"]
    columns = ",".join(f"{name}_{i}" for name in names for i in (1, 2))
    server.create(name, [({"beta": 1}, rng.normal(size=(200, 2 * len(names))))], columns=columns)
    size = {"blocks": 1, "hidden": [32], "epochs": 1, "replicas": 1}
    server.run("train", dataset=name, method="maf", observables=names, **size)
    path = f"/v1/models/{name}/samples"
    header = server.request("GET", path, n=1, format="csv").headers["Latflow-Warnings"]
    *told, rest = json.loads(header)
    warnings = server.get(path, n=1)["warnings"]
    assert len(header) < 3100 and told == warnings[: len(told)]
    assert rest.startswith(f"{len(warnings) - len(told)} more warnings")


@pytest.mark.skipif("LATFLOW_SANITIZED" in os.environ, reason="sanitizers hold on to freed memory")
def test_ten_million_rows_stream_in_constant_memory(server, at):
    before = server.megabytes("VmRSS")
    connection = server.open("GET", "/v1/models/maf/samples", n=10**7, format="npy", **at)
    response, size, peak = connection.getresponse(), 0, 0
    while piece := response.read(1 << 22):
        size, peak = size + len(piece), max(peak, server.megabytes("VmRSS"))
    connection.close()
    assert size == 128 + 16 * 10**7 and peak < before + 5


@pytest.mark.parametrize("model", METHODS)
def test_points_that_the_data_does_not_support_are_refused(server, landau, model):
    path = f"/v1/models/{model}/samples"
    inside_the_box = {"beta": landau.beta_c(0.11), "am": 0.05, "ns": 8}
    refusal = server.request("GET", path, **inside_the_box)
    assert refusal.status == 422 and "supports beta from 5.0" in refusal.detail
    assert server.get(path, extrapolate=True, n=1, **inside_the_box)["extrapolated"]
    for beyond in (landau.point(0, 0.13, 8), landau.point(0, 0.07, 12)):
        assert server.request("GET", path, **beyond).status == 422
    assert "fixed" in server.request("GET", path, nt=6, **landau.point(0, 0.07, 8)).detail
    between = server.request("GET", path, **landau.point(0, 0.08, 7))
    assert between.status == (422 if model == "reweight" else 200)


def test_interpolate_gives_the_queries_answers_and_nulls_outside(server, at):
    grid = {
        "am": [0.07],
        "ns": 8,
        "beta": {"from": at["beta"], "to": at["beta"] + 0.1, "count": 150},
    }
    job = server.run("interpolate", model="microcanonical", observable="pbp", grid=grid)
    points, direct = job["result"]["points"], server.moments("microcanonical", **at)
    assert job["spec"]["model"] == "microcanonical@1" and len(points) == 150
    assert all(points[0][s] == direct[s] for s in STATISTICS)
    assert points[-1]["mean"] is None and "outside the support" in job["result"]["warnings"][0]
    table = server.request("GET", f"/v1/jobs/{job['id']}", format="csv").body
    table = np.genfromtxt(io.BytesIO(table), delimiter=",", names=True)
    assert table["mean_error"][0] == direct["mean"]["error"] and np.isnan(table["mean"][-1])
    spec = {"kind": "interpolate", "model": "microcanonical", "grid": {**grid, "beta": [6, 7]}}
    assert server.request("POST", "/v1/jobs", spec).status == 422


@pytest.mark.parametrize("model", METHODS)
def test_a_model_file_answers_alike_on_another_server_and_instruction_set(
    server, at, model, tmp_path
):
    file = server.request("GET", f"/v1/models/{model}/file").body
    with Server(tmp_path, "--instruction-set", "baseline") as other:
        assert (
            other.request("PUT", "/v1/models/copy/file", file[:-70] + b"x" + file[-69:]).status
            == 422
        )
        assert other.call("PUT", "/v1/models/copy/file", file)["provenance"]["dataset"] == "landau"
        assert other.request("GET", "/v1/models/copy/file").body == file
        assert np.allclose(
            other.samples("copy", 300, **at), server.samples(model, 300, **at), atol=1e-5
        )
        for s in STATISTICS:
            assert other.moments("copy", **at)[s] == pytest.approx(
                server.moments(model, **at)[s], rel=1e-4
            )


def test_versions_stay_as_they_were_and_go_stale(server, name, rng):
    (ensemble,) = server.create(name, [({"beta": 1}, rng.normal(size=(200, 2)))])
    spec = {"dataset": name, "epochs": 2, "replicas": 1}
    assert server.run("train", **spec)["spec"]["method"] == "spline"
    first = server.moments(name)
    assert (
        first["mean"]["error"] is None
        and first["susceptibility"] is None
        and len(first["warnings"]) == 2
    )
    server.call("PATCH", f"/v1/ensembles/{ensemble['id']}", {"discard": 50})
    assert server.run("train", **spec)["result"]["version"] == 2
    assert server.moments(f"{name}@1") == {**first, "stale": True}
    assert (server.moments(name)["version"], server.moments(name)["stale"]) == (2, False)
    server.call("DELETE", f"/v1/models/{name}@2")
    assert server.run("train", **spec)["result"]["version"] == 3


def test_flavours_are_fitted_apart_unless_they_are_conditions(server, name, rng):
    ensembles = [
        ({"beta": b, "nf": nf}, rng.normal(b + nf, 1, (2000, 1))) for b in (0, 1) for nf in (2, 4)
    ]
    server.create(name, ensembles, "pbp", action={"terms": {"pbp": 1}, "per_site": False})
    assert len(server.run("train", dataset=name)["result"]["fits"]) == 2
    for query in ({}, {"nf": 3}):
        assert (
            "nf=2; nf=4"
            in server.request("GET", f"/v1/models/{name}/moments", beta=0.5, **query).detail
        )
    mean = server.moments(name, beta=0.5, nf=4)["mean"]
    assert abs(mean["value"] - 4.5) < 4 * mean["error"] < 0.1
    server.run("train", dataset=name, conditions=["nf"])
    mean = server.moments(name, beta=0.5, nf=3)["mean"]
    assert abs(mean["value"] - 3.5) < 3 * mean["error"]
    server.run("train", dataset=name, where={"nf": 2})
    assert server.moments(name, beta=0.5)["parameters"] == {"beta": 0.5, "nf": 2}
