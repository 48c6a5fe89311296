"""Small inputs on which similar tools have failed, each with its right value."""

import numpy as np
import pytest

TOY_ACTION = {"terms": {"s": -1}, "per_site": False}
SMALL = {"blocks": 2, "hidden": [16], "epochs": 30, "learning_rate": 0.01, "replicas": 1}


def toy(rng, beta, count):
    return {"beta": beta}, rng.normal(20000 - 1e4 * (beta - 5), 100, (count, 1))


@pytest.fixture
def chain(server, name):
    def moments(values, **query):
        streams = [np.c_[v] for v in values] if isinstance(values, list) else np.c_[values]
        server.request("DELETE", f"/v1/datasets/{name}")
        (ensemble,) = server.create(name, [({"beta": 5}, streams)], "x")
        return server.get(f"/v1/ensembles/{ensemble['id']}/moments", observable="x", **query)

    return moments


def test_reweighting_refuses_a_gap_and_names_it(server, name, rng):
    server.create(name, [toy(rng, b, 1000) for b in (5, 5.01, 5.3)], "s", action=TOY_ACTION)
    server.run("train", dataset=name, method="reweight")
    for query in ({}, {"extrapolate": True}):
        refusal = server.request("GET", f"/v1/models/{name}/moments", beta=5.15, **query)
        assert refusal.status == 422 and "between 5.01 and 5.3," in refusal.detail
    mean = server.moments(name, "s", beta=5.005)["mean"]
    assert abs(mean["value"] - 19950) < 4 * mean["error"] < 15


def test_a_long_run_of_couplings_converges_in_any_order(server, name, rng):
    ensembles = [toy(rng, 5 + 0.03 * k, int(50 * 100 ** rng.random())) for k in range(30)]
    answers = []
    for order in (range(30), rng.permutation(30)):
        dataset = f"{name}{len(answers)}"
        server.create(dataset, [ensembles[k] for k in order], "s", action=TOY_ACTION)
        (fit,) = server.run("train", dataset=dataset, method="reweight")["result"]["fits"]
        assert fit["residual"] < 1e-9
        answers.append(
            [server.moments(dataset, "s", beta=5.015 + 0.03 * k)["mean"] for k in range(29)]
        )
    assert answers[0] == answers[1]
    pulls = [(mean["value"] - 19850 + 300 * k) / mean["error"] for k, mean in enumerate(answers[0])]
    assert 0.5 < np.std(pulls) < 1.6


def test_central_moments_keep_their_digits(chain):
    found = chain(0.5 + 1e-6 * (-1) ** np.arange(1000))
    assert found["variance"]["value"] == pytest.approx(1e-12, rel=1e-6)
    assert (found["skewness"]["value"], found["kurtosis"]["value"]) == pytest.approx(
        (0, 1), abs=1e-6
    )


@pytest.mark.parametrize("repeats", [(0.3, 0.4), (0.8, 0.9)])
def test_repeated_trajectories_keep_the_later_rows(server, name, repeats):
    rows = zip((1, 2, 3, 4, 3, 4, 5), (0.1, 0.1, 0.3, 0.4, *repeats, 0.5))
    server.call("PUT", f"/v1/datasets/{name}", {})
    body = "traj x\n" + "".join(f"{t} {x}\n" for t, x in rows)
    report = server.call("POST", f"/v1/datasets/{name}/files", body, beta=5)
    history = server.get(f"/v1/ensembles/{report['files'][0]['ensemble']}/history")
    assert report["rows_dropped"] == 2
    assert [row[1] for row in history["rows"]] == [0.1, 0.1, *repeats, 0.5]


def test_a_constant_series_has_a_mean_and_cannot_be_learned(server, name, chain):
    found = chain(np.full(1000, 0.1))
    assert found["mean"] == {"value": 0.1, "error": None} and "constant" in found["warnings"][0]
    assert found["skewness"] is found["kurtosis"] is found["tau_int"] is None
    assert "x is constant" in server.failure("train", dataset=name)


def test_a_short_chain_is_marked_and_a_tiny_one_has_no_error(chain, rng):
    for _ in range(5):
        values = [rng.normal()]
        while len(values) < 200:
            values.append(0.99 * values[-1] + rng.normal(0, 0.141))
        found = chain(np.array(values))
        assert not found["reliable"] and "unreliable" in found["warnings"][0]
    for count in (1, 3):
        found = chain(rng.normal(size=count))
        assert found["mean"]["error"] is None and "too few rows" in found["warnings"][0]


@pytest.mark.parametrize("first", [[], [0.002]])
def test_a_transient_is_found_and_not_trained_on(server, name, chain, rng, first):
    values = np.r_[first, 0.545 - 0.02 * np.exp(-np.arange(3000) / 50) + rng.normal(0, 0.001, 3000)]
    assert 150 <= chain(values)["suggested_discard"] <= 600
    assert "not thermalised" in server.run("train", dataset=name, **SMALL)["result"]["warnings"][0]
    assert server.moments(name, "x")["variance"]["value"] == pytest.approx(1e-6, rel=0.15)
    kept = server.run("train", dataset=name, thermalisation="keep", **SMALL)
    assert "used as it is" in kept["result"]["warnings"][0]


def test_a_chain_that_never_settles_is_refused(server, name, chain, rng):
    assert "drifts" in str(chain(np.linspace(0, 10, 2000) + rng.normal(size=2000))["warnings"])
    assert "not thermalised" in server.failure("train", dataset=name)


def test_streams_that_disagree_are_told_and_set_the_error(chain, rng):
    assert chain(list(rng.normal(size=(4, 2000))))["streams_agree"]
    found = chain([rng.normal(shift, 1, 2000) for shift in (0, 0, 0, 0.4)])
    assert not found["streams_agree"] and found["mean"]["error"] > 0.06


def test_blocks_use_every_row(server, name, chain):
    assert chain(np.arange(1, 2391), blocks=10)["mean"] == pytest.approx(
        {"value": 1195.5, "error": 228.83}, abs=0.005
    )
    assert chain(np.arange(1, 2394), blocks=10)["mean"] == pytest.approx(
        {"value": 1197, "error": 229.1}, abs=0.2
    )
    with pytest.raises(AssertionError, match="5 rows cannot fill 10 blocks"):
        chain(np.arange(5), blocks=10)


@pytest.mark.parametrize("method", ["microcanonical", "reweight", "maf"])
def test_a_condition_with_one_value_is_fixed(server, name, rng, method):
    ensembles = [
        ({**at, "am": 0.002, "ns": 24}, rows)
        for at, rows in (toy(rng, b, 500) for b in (5, 5.01, 5.02))
    ]
    server.create(name, ensembles, "s", action=TOY_ACTION)
    server.run("train", dataset=name, method=method, **(SMALL if method == "maf" else {}))
    assert server.get(f"/v1/models/{name}")["support"][0]["fixed"] == {"am": 0.002, "ns": 24}
    assert server.moments(name, "s", beta=5.015, am=0.002)["mean"]["value"] == pytest.approx(
        19850, abs=20
    )
    refusal = server.request(
        "GET", f"/v1/models/{name}/moments", beta=5.015, am=0.003, extrapolate=True
    )
    assert refusal.status == 422 and "am=0.002" in refusal.detail


def test_a_spline_stays_finite_on_heavy_tails(server, name, rng):
    values = rng.standard_t(3, 5001)
    values[2500] = 50 * values.std()
    server.create(name, [({"beta": 1}, np.c_[values])], "x")
    server.run("train", dataset=name, **SMALL)
    rows = server.samples(name, 10**6)
    assert np.isfinite(server.log_density(name, np.r_[rows[:100000], np.c_[values]])).all()
    assert np.quantile(rows, [0.25, 0.75]) == pytest.approx([-0.765, 0.765], abs=0.12)


def test_a_declared_bound_holds_and_the_density_stays_normalised(server, name, rng):
    server.create(name, [({"beta": b}, abs(rng.normal(0, 0.01, (3000, 1)))) for b in (5, 6)], "x")
    server.run("train", dataset=name, bounds={"x": {"min": 0}}, **SMALL)
    rows = server.samples(name, 10**5, beta=5.5)
    assert rows.min() >= 0 and rows.mean() == pytest.approx(0.01 * np.sqrt(2 / np.pi), rel=0.05)
    x = np.c_[np.arange(-100, 1000) + 0.5] * 1e-4
    assert np.exp(server.log_density(name, x, beta=5.5)).sum() * 1e-4 == pytest.approx(1, abs=2e-3)
    assert server.request("GET", f"/v1/models/{name}/samples", beta=50).status == 422
    assert "bounds" in server.failure("train", dataset=name, bounds={"x": {"max": 0.02}})
