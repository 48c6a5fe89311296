"""Data unlike the Landau model's: each answer is right within its errors, or is refused."""

import functools
import itertools

import numpy as np
import pytest
from support.landau import STATISTICS, Landau, assert_agrees, mixture_moments

pytestmark = pytest.mark.numerical
PLAIN = {"terms": {"s": 1}, "per_site": False}


def train_on_gaussian_action(server, name, rng, observe, columns="s,x", rows=5000, **settings):
    """The action s is a unit Gaussian about beta."""
    actions = {beta: rng.normal(beta, 1, rows) for beta in (-1, -0.3, 0.4, 1)}
    ensembles = [({"beta": beta}, np.c_[s, observe(s)]) for beta, s in actions.items()]
    server.create(name, ensembles, columns, action=PLAIN)
    return server.run("train", dataset=name, **settings)


@pytest.mark.parametrize("sides", [(-12, 12), (12, 12)])
def test_rare_spikes_keep_their_weight_in_the_moments(server, name, rng, sides):
    weights, centres = np.array([0.998, 0.001, 0.001]), np.array([0, *sides])
    train_on_gaussian_action(
        server, name, rng, lambda s: rng.normal(rng.choice(centres, len(s), p=weights))
    )
    found = server.moments(name, "x", beta=0)
    assert_agrees(found, mixture_moments(weights, centres, 1))
    assert found["kurtosis"]["error"] < 0.4 * found["kurtosis"]["value"]


def test_a_width_that_changes_a_hundredfold_with_the_action(server, name, rng):
    train_on_gaussian_action(server, name, rng, lambda s: rng.normal(0, np.exp(-0.5 * s)))
    found = server.moments(name, "x", beta=0)
    assert_agrees(found, dict(zip(STATISTICS, (0, np.exp(0.5), 0, 3 * np.e))))
    assert found["kurtosis"]["error"] < 1.5


def test_a_weak_slow_mode_widens_the_errors_and_does_not_fail(server, name, rng):
    def observe(s):
        return s + rng.normal(size=len(s)) + np.repeat(rng.normal(0, 0.08, 5), len(s) // 5)

    train_on_gaussian_action(server, name, rng, observe)
    assert_agrees(server.moments(name, "x", beta=0.2), {"mean": 0.2})


@pytest.mark.parametrize("method", ["microcanonical", "spline"])
def test_noise_that_differs_between_the_phases_is_removed(server, name, rng, method):
    truth = Landau()
    offsets = (-3, -1, 0, 1, 3)
    noisy = []
    for at, rows in truth.grid(5, 6000, [0.03], [10], offsets):
        noise = np.where(rows[:, :1] > 0.5, 0.02, 0.12)
        noisy.append((at, np.c_[rows[:, 0], rng.normal(rows[:, 1:], noise, (6000, 8))]))
    server.create(name, noisy, "plaq," + ",".join(f"pbp_{i}" for i in range(8)), action="wilson")
    size = {"hidden": [16], "blocks": 2, "epochs": 10, "learning_rate": 0.01, "replicas": 4}
    server.run("train", dataset=name, method=method, **(size if method == "spline" else {}))
    for at in (truth.point(offset, 0.03, 10) for offset in (-2.8, 0.3, 2.8)):
        assert_agrees(server.moments(name, **at), truth.exact(**at))


@functools.cache
def ising_levels(size):
    """The number of 2D Ising configurations by (sum of links, sum of spins), by transfer matrix."""
    spins = np.array(list(itertools.product((-1, 1), repeat=size)))
    broken_within = (spins != np.roll(spins, 1, 1)).sum(1)
    broken_between, ups = (spins[:, None] != spins).sum(2), (spins > 0).sum(1)
    shape = (2 * size**2 + 1, size**2 + 1)
    a, b = np.meshgrid(*(np.exp(-2j * np.pi * np.arange(n) / n) for n in shape), indexing="ij")
    transfer = a[..., None, None] ** (broken_between + broken_within) * b[..., None, None] ** ups
    traces = np.trace(np.linalg.matrix_power(transfer, size), axis1=2, axis2=3)
    counts = np.rint(np.fft.ifft2(traces).real)
    broken, up = np.nonzero(counts)
    return counts[broken, up], np.c_[2 - 2 * broken / size**2, 2 * up / size**2 - 1]


def ising_weights(beta, size):
    counts, rows = ising_levels(size)
    weights = counts * np.exp(beta * size**2 * (rows[:, 0] - 2))
    return weights / weights.sum(), rows


def test_a_discrete_bounded_action_on_several_sizes(server, name, rng):
    ensembles = []
    for size, beta in itertools.product((4, 6), (0.25, 0.32, 0.38, 0.44)):
        weights, rows = ising_weights(beta, size)
        ensembles.append(({"beta": beta, "l": size}, rng.choice(rows, 4000, p=weights)))
    action = {"terms": {"e": 1}, "per_site": True}
    server.create(name, ensembles, "e,m", action=action, volume={"l": 2})
    server.run("train", dataset=name)
    for size, beta in itertools.product((4, 6), (0.3, 0.41)):
        weights, rows = ising_weights(beta, size)
        for column, observable in enumerate("em"):
            found = server.moments(name, observable, beta=beta, l=size)
            assert_agrees(found, mixture_moments(weights, rows[:, column], 0))
            assert found["variance"]["error"] < 0.05 * found["variance"]["value"]
        links = server.samples(name, 2000, beta=beta, l=size)[:, 0] * size**2
        assert (
            links.max() < 2 * size**2 + 1e-3 and abs(links / 4 - np.rint(links / 4)).max() < 1e-3
        )


def stuck_grid(starts):
    """A strong transition, in which no chain leaves the phase that it starts in."""
    truth, rng = Landau(stiffness=0.008), np.random.default_rng(6)
    ensembles = []
    for offset, phases in starts.items():
        at = truth.point(offset, 0.03, 16)
        ensembles.append(({**at, "nt": 4}, truth.chains(600, rng, phases, 0.1, **at)))
    return ensembles, truth.point(0, 0.03, 16)


COLD, HOT, BOTH = [-1, -1], [1, 1], [-1, 1]
SMALL_FLOW = {"method": "maf", "blocks": 1, "hidden": [8], "epochs": 2, "replicas": 1}


@pytest.mark.parametrize(
    "starts, settings, cause",
    [
        ({-12: COLD, -6: COLD, 6: HOT, 12: HOT}, {}, "nor start from both"),
        ({-12: COLD, -6: COLD, 6: HOT, 12: HOT}, SMALL_FLOW, "nor start from both"),
        ({-0.6: BOTH, 0: BOTH, 0.6: BOTH}, {}, "valley"),
        ({-4: BOTH, -2: BOTH, 0: BOTH, 2: BOTH, 4: BOTH}, {}, "valley"),
        ({-6: COLD, 0: COLD, 6: COLD, 12: BOTH, 18: HOT}, {}, "neither tunnel"),
        ({-6: COLD, 0: COLD, 6: COLD, 12: BOTH, 18: HOT}, {"method": "reweight"}, "neither tunnel"),
        ({0: BOTH}, {}, "valley"),
        ({0: BOTH}, {"method": "reweight"}, "valley"),
    ],
)
def test_phases_whose_weights_the_chains_cannot_tell_are_refused(
    server, name, starts, settings, cause
):
    ensembles, at = stuck_grid(starts)
    server.create(name, ensembles, action="wilson")
    assert server.run("train", dataset=name, **settings)["result"]["tunnellings"] == 0
    for query in ("moments", "samples"):
        assert cause in server.request("GET", f"/v1/models/{name}/{query}", **at).detail
    assert server.moments(name, extrapolate=True, **at)["extrapolated"]


def test_chains_stuck_against_the_laws_fail_the_fit(server, name):
    ensembles, _ = stuck_grid({-3: COLD, -1: COLD, 1: HOT, 3: HOT})
    server.create(name, ensembles, action="wilson")
    assert "stuck in one phase" in server.failure("train", dataset=name)
