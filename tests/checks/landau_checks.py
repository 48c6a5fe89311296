"""Accuracy and coverage on the Landau model, over fresh data sets."""

import functools

import numpy as np
from support.landau import STATISTICS, Landau

STANDARD = Landau()
OTHER_CONSTANTS = Landau(0.09, ((5.2, 0), (1.5, 1), (4, 2)), 0.003, 15, 0.03, noise=0.8)
CURVED_RIDGE = Landau(ridge=((4.8, 0), (0.9, 0.4)))


def unsimulated_points(landau):
    masses, sizes, offsets = (0.04, 0.06, 0.08, 0.1, 0.12), (10, 14), (-1.8, -0.5, 0.7, 2)
    return [landau.point(offset, am, ns) for am in masses for ns in sizes for offset in offsets]


def compare(server, landau, model):
    """Misses and error bars per answered point: in standard deviations, relative, 1, relative."""
    misses, bars = [], []
    for at in unsimulated_points(landau):
        reply = server.request("GET", f"/v1/models/{model}/moments", **at)
        if reply.status == 200:
            found, exact = reply.json(), landau.exact(**at)
            units = np.array([exact["variance"] ** 0.5, exact["variance"], 1, exact["kurtosis"]])
            misses.append([found[s]["value"] - exact[s] for s in STATISTICS] / units)
            bars.append([found[s]["error"] for s in STATISTICS] / units)
    return misses, bars


def study(server, report, name, landau, seeds, accuracy=False, method="microcanonical", **grid):
    misses, bars = [], []
    for seed in seeds:
        server.create("landau", landau.grid(seed, **grid), action="wilson")
        server.run("train", dataset="landau", method=method)
        found = compare(server, landau, "landau")
        misses, bars = misses + found[0], bars + found[1]
        server.call("DELETE", "/v1/datasets/landau")
    asked = len(seeds) * len(unsimulated_points(landau))
    misses, bars = np.array(misses), np.array(bars)
    rms, coverage = np.sqrt((misses**2).mean(0)), (abs(misses) <= 2 * bars).mean(0)
    ratio = np.median(bars, 0) / rms
    report.add(f"{name}: share of points answered", len(misses) / asked)
    report.add(
        f"{name}: rms error of the mean, in widths", rms[0], None, accuracy and 0.015 or None
    )
    report.add(f"{name}: rms error of the kurtosis", rms[3], None, accuracy and 0.02 or None)
    report.add(f"{name}: coverage of the mean", coverage[0], at_least=0.9)
    report.add(f"{name}: least coverage of any moment", coverage.min(), at_least=0.9)
    report.add(f"{name}: median bar over rms error, mean", ratio[0], None, accuracy and 3 or None)
    report.add(
        f"{name}: the same, largest of any moment", ratio.max(), None, accuracy and 3 or None
    )


def accuracy(server, report):
    study(server, report, "standard", STANDARD, range(100, 120), True)
    study(server, report, "other constants", OTHER_CONSTANTS, range(120, 125), True)
    study(server, report, "ridge as am^0.4", CURVED_RIDGE, range(125, 130), True)
    study(server, report, "plaquette drifting with am", Landau(drift=0.3), range(130, 135), True)


def flows(server, report):
    study(server, report, "maf", STANDARD, range(100, 103), method="maf")
    study(server, report, "spline", STANDARD, range(100, 103), method="spline")


def hard_cases(server, report):
    metropolis = functools.partial(STANDARD.chains, starts=[-1, 1, -1, 1], step=0.15)
    cases = {
        "ten widths apart": {"offsets": (-19.8, -9.8, 0.2, 10.2, 20.2)},
        "ten widths apart, none near": {"offsets": (-15, -5, 5, 15)},
        "four chains, tau 100": {"draw": STANDARD.sticky_chains},
        "four chains, hot and cold starts": {"draw": metropolis},
        "two volumes": {"sizes": (8, 16)},
        "300 rows": {"count": 300},
    }
    for name, grid in cases.items():
        study(server, report, name, STANDARD, range(200, 210), **grid)


def histograms(server, report):
    covered = []
    for seed in range(300, 305):
        server.create(f"bins{seed}", STANDARD.grid(seed), action="wilson")
        server.run("train", dataset=f"bins{seed}")
        for at in unsimulated_points(STANDARD)[::3]:
            found = server.get(f"/v1/models/bins{seed}/histogram", observable="pbp", bins=40, **at)
            exact = STANDARD.bin_densities(np.array(found["edges"]), **at)
            covered += list(abs(found["density"] - exact) <= 2 * np.array(found["error"]))
    report.add("standard: coverage of histogram bins", np.mean(covered), at_least=0.9)


CHECKS = [accuracy, flows, hard_cases, histograms]
