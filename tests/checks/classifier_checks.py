"""The critical mass from the vision transformer."""

import time

import numpy as np
from support.landau import Landau

from .data_checks import import_ising, is_present, rms
from .landau_checks import CURVED_RIDGE, OTHER_CONSTANTS, STANDARD


def classify(server, model, **spec):
    return server.run("critical-mass", model=model, method="vit", **spec)["result"]


def classify_timed(server, report, name, model, **spec):
    start = time.perf_counter()
    job = server.run("critical-mass", model=model, method="vit", **spec)
    report.add(f"{name}: seconds, with training", time.perf_counter() - start, at_most=120)
    report.add(f"{name}: processor seconds", job["cpu_seconds"])
    for figure in ("accuracy", "coverage"):
        report.add(f"{name}: held-out {figure}", job["result"]["classifier"]["held_out"][figure])
    return job["result"]


def train_landau(server, landau, seed, training=(), **grid):
    server.create("landau", landau.grid(seed, **grid), action="wilson")
    server.run("train", dataset="landau", **dict(training))
    server.call("DELETE", "/v1/datasets/landau")


def add_value(report, name, found, truth, tolerance):
    report.add(f"{name}: am_c", found["am_c"]["value"], truth - tolerance, truth + tolerance)
    report.add(f"{name}: its error", found["am_c"]["error"])


def add_coverage(report, name, found, truths):
    """Of 20 honest errors, at least 17 cover the truth in 99% of studies."""
    misses = np.array([f["am_c"]["value"] for f in found]) - truths
    errors = np.array([f["am_c"]["error"] for f in found])
    report.add(f"{name}: largest miss of am_c", abs(misses).max(), at_most=0.005)
    report.add(f"{name}: rms miss", rms(misses))
    report.add(f"{name}: median error", np.median(errors))
    report.add(f"{name}: rms pull", rms(misses / errors), at_most=1.4)
    report.add(f"{name}: share within two errors", np.mean(abs(misses) <= 2 * errors), 0.85)


def vit_landau(server, report):
    spec = {"universality": "mean-field"}
    train_landau(server, STANDARD, 1)
    found = classify_timed(server, report, "vit, standard", "landau", **spec)
    add_value(report, "vit, standard", found, STANDARD.am_c, 0.005)
    spec["classifier"] = "landau-vit"
    moved = {
        "other constants": OTHER_CONSTANTS,
        "ridge as am^0.4": CURVED_RIDGE,
        "am_c moved": Landau(am_c=0.055),
    }
    for name, landau in moved.items():
        train_landau(server, landau, 2)
        add_value(report, f"vit, {name}", classify(server, "landau", **spec), landau.am_c, 0.005)
    found = []
    for seed in range(400, 420):
        train_landau(server, STANDARD, seed)
        found.append(classify(server, "landau", **spec))
    add_coverage(report, "vit, 20 data sets", found, STANDARD.am_c)


def vit_variety(server, report):
    """Every data set has constants of its own, so the classifier's error is put to the test too."""
    rng = np.random.default_rng(5)
    for sizes in ((8, 16), (6, 8, 12, 20)):
        found, truths, spec = [], [], {"universality": "mean-field"}
        for seed in range(500, 510):
            landau = Landau(
                am_c=rng.uniform(0.055, 0.1),
                stiffness=rng.uniform(0.001, 0.004),
                mass_slope=rng.uniform(12, 25),
                gap=rng.uniform(0.015, 0.04),
                noise=rng.uniform(0.3, 3),
            )
            train_landau(server, landau, seed, sizes=sizes)
            found.append(classify(server, "landau", **spec))
            truths.append(landau.am_c)
            spec["classifier"] = "landau-vit"
        add_coverage(report, f"vit, random constants, sizes {sizes}", found, truths)


def vit_methods(server, report):
    spec = {"universality": "mean-field"}
    flow = {"blocks": 2, "hidden": [32, 32], "epochs": 10, "learning_rate": 0.005, "replicas": 4}
    for method, training in (("reweight", {}), ("spline", flow)):
        train_landau(server, STANDARD, 1, {"method": method, **training})
        found = classify(server, "landau", **spec)["am_c"]
        report.add(f"vit, {method}: am_c", found["value"])
        report.add(f"vit, {method}: its error", found["error"])
        report.add(f"vit, {method}: pull", (found["value"] - STANDARD.am_c) / found["error"], -3, 3)
        spec["classifier"] = "landau-vit"


def vit_ising(server, report):
    if is_present("ising-3d"):
        import_ising(server)
        server.run("train", dataset="ising")
        found = classify_timed(server, report, "vit, Ising", "ising", observable="m")
        add_value(report, "vit, Ising", found, 4.5115, 0.02)


def vit_qcd(server, report):
    """These lattices are too small to tell the order at the light masses."""
    server.import_example()
    server.run("train", dataset="nf4")
    found = classify(server, "nf4")
    report.add("vit, QCD: gives a value", found["am_c"] is not None, at_most=0)
    report.add("vit, QCD: upper bound on am_c", found["bounds"]["upper"], at_least=0.1)
    for mass in found["masses"]:
        name = f"vit, QCD: probability of first order at am = {mass['mass']}"
        report.add(name, mass["probability"], 0.025 if mass["mass"] < 0.1 else 0, 0.975)


CHECKS = [vit_landau, vit_variety, vit_methods, vit_ising, vit_qcd]
