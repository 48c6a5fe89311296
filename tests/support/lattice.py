"""Requests for lattice theories, and comparisons of estimates."""

import math


def scalar(size, m2, **more):
    return {"name": "scalar", "shape": [size, size], "m2": m2, **more}


def o4(shape, beta):
    return {"name": "o-n", "n": 4, "shape": shape, "beta": beta}


def pull(estimate, value, error=0.0):
    """The distance from a reference value, in their joint error."""
    return abs(estimate["value"] - value) / math.hypot(estimate["error"], error)


def agrees(estimate, value, error=0.0):
    return pull(estimate, value, error) < 4


# The free scalar in two dimensions, m2 from 10 to 1, at infinitely many steps: var(W) by L.
EPSILONS = [0.1, 0.3, 1, 2, 5, 10]
FREE_VARIANCE = {
    4: [2.4005, 1.6002, 0.8267, 0.5226, 0.2657, 0.1515],
    8: [9.5813, 6.3514, 3.2118, 1.9822, 0.9646, 0.5314],
    16: [38.3251, 25.4055, 12.8467, 7.9272, 3.8557, 2.1221],
    32: [153.3006, 101.6219, 51.3867, 31.7090, 15.4230, 8.4884],
}
