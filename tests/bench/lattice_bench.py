"""Annealing and sampling lattice theories."""

import math
import os

from support.lattice import o4, scalar
from support.server import Server

from .timing import CORE, best, compare, run_peer

# The same step as the peer's: epsilon / steps = 0.01.
MODELS = {
    "scalar": (lambda shape: scalar(2, 10) | {"shape": shape}, {"m2": 1}, 2e9),
    "o4": (lambda shape: o4(shape, 1.0), {"beta": 1.1}, 5e8),
}


def langevin(server, model, shape, walkers=64, scale=1):
    """Returns a function that runs the job, and the site updates in it."""
    theory, to, updates = MODELS[model]
    steps = int(scale * updates / walkers / math.prod(shape))
    spec = {"theory": theory(shape), "to": to, "steps": steps, "epsilon": steps / 100}
    return lambda: server.run("anneal", walkers=walkers, **spec), walkers * steps * math.prod(shape)


def rate(run, updates):
    """By CPU time, as the peers measure one core."""
    return updates / min(run()["cpu_seconds"] for _ in range(3))


def annealing(report, folder):
    with Server(folder, workers=1, cores=CORE) as server:
        for model in MODELS:
            rates = {}
            for size, chains, steps in ((16, "64", "100"), (64, "16", "50")):
                sizes = "--size", str(size), "--chains", chains, "--steps", steps
                peer = run_peer("anneal.py", "--peer", "jax", "--model", model, *sizes)
                rates[size] = rate(*langevin(server, model, [size, size]))
                name = f"{model} Langevin annealing, L = {size}, sites/s"
                compare(report, name, rates[size], peer.get("site_updates_per_s"), 5)
            odd = rate(*langevin(server, model, [18, 14]))
            report.add(f"{model}, 18 x 14 over 16 x 16, per site", odd / rates[16], at_least=0.8)


def annealing_resources(report, folder):
    taken, peak = {}, {}
    for workers in (1, 2):
        with Server(folder, workers=workers) as server:
            taken[workers] = best(langevin(server, "o4", [16, 16], scale=2)[0])
    if len(os.sched_getaffinity(0)) > 1:
        report.add("annealing 64 walkers, two workers over one", taken[1] / taken[2], at_least=1.8)
    for walkers in (64, 4096):
        with Server(folder) as server:
            langevin(server, "o4", [64, 64], walkers)[0]()
            peak[walkers] = server.megabytes("VmHWM")
    report.add("annealing 64 walkers of O(4) at L = 64, peak MB", peak[64])
    report.add("with 64 times the walkers, memory ratio", peak[4096] / peak[64], at_most=1.3)


def sampling(report, folder):
    theories = {
        "phi^4, 32^2": scalar(32, -4, **{"lambda": 6}),
        "O(3), 64^2": {"name": "o-n", "n": 3, "shape": [64, 64], "beta": 1.5},
        "CP^9, 32^2": {"name": "cp-n", "n": 10, "shape": [32, 32], "beta": 0.8},
        "U(1), 8^4": {"name": "u1", "shape": [8] * 4, "beta": 0.9},
        "SU(2), 8^4": {"name": "su2", "shape": [8] * 4, "beta": 2.3},
        "SU(3), 8^4": {"name": "su3", "shape": [8] * 4, "beta": 5.7},
    }
    with Server(folder, workers=1, cores=CORE) as server:
        for name, theory in theories.items():
            sites = math.prod(theory["shape"])
            samples = (30 if len(theory["shape"]) > 2 else 1000) * 1024 // sites
            spec = {"theory": theory, "samples": samples, "thermalisation": 0, "extendable": False}
            speed = rate(lambda: server.run("sample", **spec), 16 * 5 * samples * sites)
            report.add(f"{name}: sites/s in the default update's sweeps", speed)
        small = {"theory": o4([8, 8], 1), "to": {"beta": 1.1}}
        report.add("a default anneal at L = 8, s", best(lambda: server.run("anneal", **small)))


PARTS = [annealing, annealing_resources, sampling]
