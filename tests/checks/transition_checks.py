"""Transitions, critical masses and suggested runs, over fresh data sets and on real data."""

import itertools

import numpy as np
from support.landau import MASSES, SIZES, Landau

from .data_checks import import_ising, is_present, rms
from .landau_checks import CURVED_RIDGE, OTHER_CONSTANTS, STANDARD

UNSIMULATED = {"am": [0.04, 0.06, 0.08, 0.1, 0.12], "ns": [10, 14]}
MEAN_FIELD = {"model": "landau", "universality": "mean-field"}


def train(server, ensembles, **settings):
    server.create("landau", ensembles, action="wilson")
    server.run("train", dataset="landau", **settings)


def forget(server):
    server.call("DELETE", "/v1/datasets/landau")


def line_misses(server, landau):
    """Of beta_pc in widths and in errors, and of the kurtosis in errors."""
    misses = []
    for point in server.run("transition", model="landau", grid=UNSIMULATED)["result"]["points"]:
        am, ns = point["parameters"]["am"], point["parameters"]["ns"]
        exact, beta, kurtosis = landau.transition(am, ns), point["beta_pc"], point["kurtosis"]
        miss = beta["value"] - exact["beta"]
        pull = (kurtosis["value"] - landau.exact(**exact)["kurtosis"]) / kurtosis["error"]
        misses.append([miss / landau.width(am, ns), miss / beta["error"], pull, am])
    return misses


def add_estimates(report, name, estimates, exact, at_most=None):
    found = [e for e in estimates if e]
    misses, errors = np.array([[e["value"] - exact, e["error"]] for e in found]).T
    report.add(f"{name}: share with a value", len(found) / len(estimates))
    report.add(f"{name}: largest miss", abs(misses).max(), at_most=at_most)
    report.add(f"{name}: rms miss", rms(misses))
    report.add(f"{name}: median error", np.median(errors))
    report.add(f"{name}: share within one error", np.mean(abs(misses) <= errors))
    least = 0.9 if len(found) >= 20 else None
    report.add(f"{name}: share within two", np.mean(abs(misses) <= 2 * errors), at_least=least)


def study(server, report, name, landau, seeds, **grid):
    line, results = [], []
    for seed in seeds:
        train(server, landau.grid(seed, **grid))
        line += line_misses(server, landau)
        results.append(server.run("critical-mass", **MEAN_FIELD)["result"])
        forget(server)
    line = abs(np.array(line))
    target = not grid or None
    report.add(f"{name}, beta_pc: rms miss in widths", rms(line[:, 0]), at_most=target and 0.05)
    report.add(f"{name}, beta_pc: share within 0.05", np.mean(line[:, 0] <= 0.05))
    for am in UNSIMULATED["am"]:
        report.add(
            f"{name}, beta_pc: largest miss at am = {am}",
            line[line[:, 3] == am, 0].max(),
            at_most=target and 0.05,
        )
    report.add(f"{name}, beta_pc: coverage", np.mean(line[:, 1] <= 2), at_least=0.9)
    report.add(f"{name}, kurtosis at beta_pc: coverage", np.mean(line[:, 2] <= 2), at_least=0.9)
    masses = [r["am_c"] for r in results]
    add_estimates(report, f"{name}, am_c", masses, landau.am_c, target and 0.0015)
    couplings = [r["beta_c"] for r in results]
    add_estimates(report, f"{name}, beta_c", couplings, landau.beta_c(landau.am_c))
    reweighted = [r["reweight"]["am_c"] for r in results]
    add_estimates(report, f"{name}, am_c by reweighting", reweighted, landau.am_c)


def critical_mass(server, report):
    study(server, report, "standard", STANDARD, range(500, 520))


def critical_mass_moved(server, report):
    study(server, report, "other constants", OTHER_CONSTANTS, range(520, 524))
    study(server, report, "ridge as am^0.4", CURVED_RIDGE, range(524, 528))
    study(server, report, "am_c = 0.058", Landau(am_c=0.058), range(528, 532))
    study(server, report, "tau 100", STANDARD, range(532, 542), draw=STANDARD.sticky_chains)


def critical_mass_of_a_flow(server, report):
    train(server, STANDARD.grid(400), method="maf")
    result = server.run("critical-mass", reweight=False, **MEAN_FIELD)["result"]
    found = result["am_c"] or (result["fit"] or {}).get("am_c", {})
    report.add("maf: am_c is given as a value", bool(result["am_c"]))
    for part in ("value", "error"):
        report.add(f"maf: am_c, or else that of the best fit, {part}", found.get(part, np.nan))
    for end, bound in result["bounds"].items():
        report.add(f"maf: {end} bound", bound or np.nan)


def real_transitions(server, report):
    server.import_example()
    lines = []
    for method in ("microcanonical", "reweight"):
        server.run("train", dataset="nf4", method=method)
        points = server.run("transition", model="nf4")["result"]["points"]
        lines.append(np.array([list(point["beta_pc"].values()) for point in points]))
    pulls = (lines[0] - lines[1])[:, 0] / np.hypot(lines[0], lines[1])[:, 1]
    report.add("QCD, beta_pc, microcanonical against reweight: rms pull", rms(pulls), at_most=1.2)
    report.add(
        "QCD, beta_pc, microcanonical against reweight: largest", abs(pulls).max(), None, 2.5
    )
    if not is_present("ising-3d"):
        return
    import_ising(server)
    server.run("train", dataset="ising")
    result = server.run("critical-mass", model="ising", observable="m")["result"]
    for name, found in ("Ising", result["am_c"]), (
        "Ising, reweighting",
        result["reweight"]["am_c"],
    ):
        report.add(f"{name}: T_c - 4.5115", found["value"] - 4.5115)
        report.add(f"{name}: error", found["error"], at_most=0.005)
        report.add(f"{name}: pull", abs(found["value"] - 4.5115) / found["error"], at_most=2)


def row_cost(am, ns):
    return (4 * ns**3) ** 1.25 / am


def suggested_runs(server, report):
    """Doubles the cost: as suggested, or on the transition of every simulated mass and size."""
    found = {"before": [], "suggested": [], "equal lengths": [], "equal costs": []}
    places = list(itertools.product(MASSES, SIZES))
    for seed in range(450, 460):
        grid, rng = STANDARD.grid(seed, 1000), np.random.default_rng(seed + 1000)
        budget = sum(len(rows) * row_cost(at["am"], at["ns"]) for at, rows in grid)
        train(server, grid)
        result = server.run("suggest", **MEAN_FIELD)["result"]
        found["before"].append(result["am_c"])
        length = budget / sum(row_cost(*place) for place in places)
        plans = {
            "suggested": [(p["parameters"], p["length"]) for p in result["points"]],
            "equal lengths": [(STANDARD.transition(*place), length) for place in places],
            "equal costs": [
                (STANDARD.transition(*place), budget / len(places) / row_cost(*place))
                for place in places
            ],
        }
        for name, plan in plans.items():
            runs = [({k: at[k] for k in ("beta", "am", "ns")}, int(rows)) for at, rows in plan]
            more = [({**at, "nt": 4, "nf": 4}, STANDARD.draw(n, rng, **at)) for at, n in runs]
            forget(server)
            train(server, grid + more)
            result = server.run("critical-mass", reweight=False, **MEAN_FIELD)["result"]
            found[name].append(result["am_c"])
        forget(server)
    errors = {name: np.mean([e["error"] for e in masses]) for name, masses in found.items()}
    for name, masses in found.items():
        report.add(f"{name}: mean error of am_c", errors[name])
        report.add(f"{name}: rms miss", rms([e["value"] - STANDARD.am_c for e in masses]))
    best_even = min(errors["equal lengths"], errors["equal costs"])
    report.add("suggested over the better even spread", errors["suggested"] / best_even, at_most=1)


CHECKS = [
    critical_mass,
    critical_mass_moved,
    critical_mass_of_a_flow,
    real_transitions,
    suggested_runs,
]
