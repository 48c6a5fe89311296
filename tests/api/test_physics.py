"""The models against exact answers, within their own errors, which are bounded too."""

import numpy as np
import pytest
from support.landau import STATISTICS, Landau, assert_agrees

PLAIN = {"terms": {"s": 1}, "per_site": False}


def test_microcanonical_is_right_where_nothing_was_simulated(server, landau):
    fit = server.get("/v1/models/microcanonical")["provenance"]["result"]
    assert (fit["action_check"], fit["fits"][0]["mass_law"]) == ("confirmed", "Nf/4")
    assert fit["tunnellings"] > 100
    for at in (landau.point(o, am, ns) for o in (-1, 0.3) for am in (0.06, 0.1) for ns in (7, 9)):
        found, exact = server.moments("microcanonical", **at), landau.exact(**at)
        assert_agrees(found, exact)
        assert found["mean"]["error"] < 0.04 * exact["variance"] ** 0.5
        assert found["error_budget"]["mean"]["model"] > 0
    bins = server.get("/v1/models/microcanonical/histogram", observable="pbp", bins=20, **at)
    misses = bins["density"] - landau.bin_densities(np.array(bins["edges"]), **at)
    assert (abs(misses) < 4 * np.array(bins["error"])).all()
    assert max(bins["error"]) < 0.05 * max(bins["density"])


def test_reweighting_equals_a_direct_solution(server, name, rng):
    betas, counts = np.array([0, 0.8, 2.1]), np.array([300, 900, 500])
    chains = [rng.gamma(9, 1 / (3 - b), n) for b, n in zip(betas, counts)]
    chains = [np.c_[s, np.sin(s) + rng.normal(size=len(s))] for s in chains]
    server.create(name, [({"beta": b}, c) for b, c in zip(betas, chains)], "s,x", action=PLAIN)
    server.run("train", dataset=name, method="reweight", thermalisation="keep", replicas=2)
    (s, x), z = np.concatenate(chains).T, np.ones(3)
    for _ in range(3000):
        base = 1 / (np.exp(np.outer(s, betas)) @ (counts / z))
        z = base @ np.exp(np.outer(s, betas))
    for beta in (-0.1, 0.3, 1.5):
        w = base * np.exp(beta * s) / (base @ np.exp(beta * s))
        m2, m3, m4 = (w @ (x - w @ x) ** k for k in (2, 3, 4))
        found = server.moments(name, "x", beta=beta, extrapolate=True)
        values = [found[k]["value"] for k in STATISTICS]
        assert values == pytest.approx([w @ x, m2, m3 / m2**1.5, m4 / m2**2], rel=1e-7)
        assert found["effective_rows"] == pytest.approx(1 / (w @ w), rel=1e-5)


def test_a_flows_errors_cover_its_own_misfit(server, name):
    truth = Landau()
    server.create(name, truth.grid(2, 1500, [0.03], [10]))
    size = {"blocks": 1, "hidden": [8], "epochs": 30, "learning_rate": 0.01}
    server.run("train", dataset=name, method="maf", observables=["pbp"], replicas=3, **size)
    at = truth.point(0, 0.03, 10)
    found = server.moments(name, **at)
    assert found["kurtosis"]["value"] == pytest.approx(3, abs=0.05)
    assert_agrees(found, truth.exact(**at), 3)


@pytest.mark.parametrize("method", ["microcanonical", "reweight"])
@pytest.mark.parametrize("factor", [3, -1, 0.8])
def test_a_wrong_action_fails_and_names_the_factor(server, name, method, factor):
    grid = Landau().grid(3, 2000, [0.09, 0.11], [8])
    server.create(name, [(at, rows * [factor, 1]) for at, rows in grid], action="wilson")
    error = server.failure("train", dataset=name, method=method)
    assert float(error.split("declared action is ")[1].split()[0]) == pytest.approx(
        factor, rel=0.08
    )


def test_without_overlap_the_action_is_unchecked_and_a_misfit_still_fails(server, name, rng):
    ensembles = [({"beta": b}, rng.normal(b, 1, (500, 1))) for b in (0, 9, 18, 27)]
    server.create(name, ensembles, "s", action=PLAIN)
    assert server.run("train", dataset=name)["result"]["action_check"] == "unchecked"
    found = server.moments(name, "s", beta=13.5)
    assert found["bridged"] and not server.moments(name, "s", beta=9)["bridged"]
    assert_agrees(found, {"mean": 13.5, "variance": 1})
    server.call("PUT", f"/v1/datasets/{name}", {"action": {**PLAIN, "terms": {"s": -1}}})
    assert "mean squared pull" in server.failure("train", dataset=name)


def test_the_mass_law_is_used_only_with_a_confirmed_normalisation(server, name):
    truth = Landau()
    grid = truth.grid(4, 1000, [0.07, 0.09, 0.11], [8])
    for scale, law in ((0.5, "Nf/2"), (1.2, "not confirmed")):
        server.create(
            f"{name}{scale}", [(at, rows * [1, scale]) for at, rows in grid], action="wilson"
        )
        (fit,) = server.run("train", dataset=f"{name}{scale}")["result"]["fits"]
        assert fit["mass_law"] == law
        assert fit["mass_law_factor"]["value"] == pytest.approx(1 / scale, rel=0.02)
        at = truth.point(0, 0.08, 8)
        assert_agrees(
            server.moments(f"{name}{scale}", **at), {"mean": scale * truth.exact(**at)["mean"]}
        )


def test_an_action_of_two_terms_with_any_names_and_any_observables(server, name, rng):
    """The weight exp(V g (2 a - b)) on Gaussians of variance 1/V gives a = 2 g and b = -g."""

    def rows(g, size):
        a, b, c = rng.normal([2 * g, -g, 0], 1 / size, (1500, 3)).T
        return np.c_[a, b, c + a]

    ensembles = [
        ({"g": g, "L": size}, rows(g, size)) for g in (0, 0.1, 0.2, 0.3) for size in (3, 4, 6)
    ]
    action = {"coupling": "g", "terms": {"a": 2, "b": -1}, "per_site": True}
    server.create(name, ensembles, "a,b,c", action=action, volume={"L": 2})
    exact = {"a": (0.3, 1 / 25), "b": (-0.15, 1 / 25), "c": (0.3, 2 / 25)}
    for observables in (["a", "b", "c"], ["c"]):
        server.run("train", dataset=name, observables=observables, replicas=20)
        for o in observables:
            assert_agrees(
                server.moments(name, o, g=0.15, L=5), dict(zip(STATISTICS, (*exact[o], 0, 3)))
            )
        log_density = server.log_density(name, server.samples(name, 2000, g=0.15, L=5), g=0.15, L=5)
        entropy = 0.5 * np.log(2 * np.pi * np.e / 25) * len(observables) + 0.5 * np.log(2) * (
            len(observables) == 1
        )
        assert -log_density.mean() == pytest.approx(entropy, abs=0.12)


def test_a_discrete_action_stays_on_its_levels(server, name, rng):
    ensembles = [
        ({"beta": b}, rng.binomial(12, 1 / (1 + np.exp(-b)), (3000, 1))) for b in (-1, 0, 1)
    ]
    server.create(name, ensembles, "s", action=PLAIN)
    server.run("train", dataset=name)
    p = 1 / (1 + np.exp(-0.4))
    assert_agrees(
        server.moments(name, "s", beta=0.4), {"mean": 12 * p, "variance": 12 * p * (1 - p)}
    )
    assert set(server.samples(name, 3000, beta=0.4)[:, 0]) <= set(range(13))


@pytest.mark.parametrize("method", ["ensemble", "reweight", "microcanonical", "spline"])
def test_moments_are_free_of_the_estimates_noise_and_samples_say_they_are_not(
    server, name, method, rng
):
    truth = Landau()
    at = truth.point(0, 0.03, 10)
    exact = truth.exact(**at)
    noise = np.sqrt(8 * 0.07 * exact["variance"])
    grid = truth.grid(5, 8000, [0.03], [10], (-1, 0, 1))
    noisy = [
        (p, np.c_[rows[:, 0], rows[:, 1:] + rng.normal(0, noise, (8000, 8))]) for p, rows in grid
    ]
    ensembles = server.create(
        name, noisy, "plaq," + ",".join(f"pbp_{i}" for i in range(8)), action="wilson"
    )
    if method == "ensemble":
        found = server.get(f"/v1/ensembles/{ensembles[1]['id']}/moments", observable="pbp")
    else:
        size = {"hidden": [16], "blocks": 2, "epochs": 20, "learning_rate": 0.01}
        server.run("train", dataset=name, method=method, **(size if method == "spline" else {}))
        found = server.moments(name, **at)
        assert server.get(f"/v1/models/{name}/samples", n=1, **at)["includes_noise"]
    assert_agrees(found, exact)
    with_noise = 3 + (exact["kurtosis"] - 3) / 1.07**2
    assert (
        abs(found["kurtosis"]["value"] - exact["kurtosis"]) < (with_noise - exact["kurtosis"]) / 3
    )


def test_validate_leaves_out_masses_and_compares_with_reweighting(server, landau):
    methods = [{"method": "microcanonical", "replicas": 30}, "reweight"]
    spec = {"dataset": "landau", "where": {"ns": 8}, "methods": methods}
    result = server.run("validate", leave_out="mass", **spec)["result"]
    ours, reweight = result["methods"]
    assert (result["folds"], ours["supported"]["points"], ours["extrapolated"]["points"]) == (
        4,
        8,
        8,
    )
    assert (
        ours["supported"]["rms_pull"]["mean"] < 2 and ours["against_reweighting"]["rms_error"] < 0.1
    )
    assert 5 < ours["supported"]["log_likelihood"] < 7 and reweight["supported"] is None
    result = server.run("validate", folds=3, **spec)["result"]
    assert result["folds"] == 3 and len(result["ensembles"]) == 16
    assert result["reweighting"]["points"] >= 4 and result["reweighting"]["rms_pull"]["mean"] < 2.5


def test_tune_picks_on_validation_and_reports_only_the_winner_on_test(server, landau, name):
    search = {"learning_rate": [1e-7, 0.01, 1e6], "hidden": [[8]]}
    spec = {"dataset": "landau", "where": {"ns": 8, "am": 0.07}, "method": "maf", "epochs": 8}
    result = server.run("tune", search=search, name=name, replicas=1, **spec)["result"]
    timid, good, wild = result["trials"]
    assert "diverged" in wild["error"] and good["validation_loss"] < timid["validation_loss"]
    assert result["best"]["settings"] == {"learning_rate": 0.01, "hidden": [8]}
    assert result["best"]["loss"] == result["loss"] and "test_loss" not in good
    assert server.get(f"/v1/models/{name}")["method"] == "maf"
    result = server.run("tune", dataset="landau", where=spec["where"], trials=2)["result"]
    assert result["best"]["loss"]["validation"] == min(
        t["validation_loss"] for t in result["trials"]
    )
