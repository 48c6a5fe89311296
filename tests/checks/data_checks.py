"""Checks on real simulations. All but the example's need the folder LATFLOW_DATA."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from support.landau import STATISTICS
from support.server import PROGRAM, ROOT

DATA = Path(os.environ.get("LATFLOW_DATA", ROOT.parent / "shared/data"))
ISING_ACTION = '{"coupling": "beta", "terms": {"m": 1}, "per_site": true}'


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def is_present(folder):
    if not (DATA / folder).exists():
        print(f"(skipped: LATFLOW_DATA has no {folder})")
    return (DATA / folder).exists()


def import_ising(server):
    command = [PROGRAM, "import", DATA / "ising-3d", "--dataset", "ising", "--action", ISING_ACTION]
    environment = {**os.environ, "LATFLOW_URL": server.url, "LATFLOW_TOKEN": server.token}
    subprocess.run(command, env=environment, check=True, stdout=subprocess.DEVNULL)
    return server.get("/v1/datasets/ising")["ensembles"]


def misses_without(server, method, left_out):
    """Of the mean and the width of pbp, and the simulation's own error of the mean, in widths."""
    ids, misses = [ensemble["id"] for ensemble in left_out], []
    server.run("train", dataset="nf4", method=method, exclude=ids, replicas=1)
    for ensemble in left_out:
        truth = server.get(f"/v1/ensembles/{ensemble['id']}/moments", observable="pbp")
        pbp = server.samples("nf4", 10**5, **ensemble["parameters"])[:, 1]
        found = [pbp.mean() - truth["mean"]["value"], pbp.std(), truth["mean"]["error"]]
        misses.append(np.array(found) / truth["variance"]["value"] ** 0.5 - [0, 1, 0])
    return misses


def five_left_out(server, report):
    """Each family has five couplings. Every inner one is left out once, five at a time."""
    ensembles = server.import_example()
    ensembles.sort(key=lambda e: [e["parameters"][name] for name in ("ns", "am", "beta")])
    for method in ("maf", "spline", "microcanonical"):
        misses = {}
        for rank in (1, 2, 3):
            for half in (0, 1):
                left_out = ensembles[rank::5][half::2]
                misses[rank, half] = misses_without(server, method, left_out)
        groups = {
            "central couplings": misses[2, 0] + misses[2, 1],
            "all inner couplings": sum(misses.values(), []),
        }
        for group, found in groups.items():
            mean, width, noise = np.sqrt(np.mean(np.square(found), 0))
            name = f"QCD, {method}, {group}"
            report.add(f"{name}: rms miss of the mean", mean, at_most=0.25)
            report.add(f"{name}: of the width", width, at_most=0.25)
            report.add(f"{name}: the data's own error", noise)


def mass_left_out(server, report):
    server.import_example()
    for am in (0.07, 0.1):
        spec = {"methods": ["microcanonical", "maf"], "leave_out": "mass", "values": am}
        ensembles = server.run("validate", dataset="nf4", **spec)["result"]["ensembles"]
        ours, maf = ([e["predicted"][m] for e in ensembles] for m in range(2))
        name = f"QCD without am = {am}"
        report.add(
            f"{name}: rms pull of the mean", rms([p["pull"]["mean"] for p in ours]), None, 1.5
        )
        pulls = [p["pull"][s] for p in ours for s in STATISTICS]
        report.add(f"{name}: share of all pulls within 2", np.mean(np.abs(pulls) <= 2))
        gain = np.mean([p["log_likelihood"] - q["log_likelihood"] for p, q in zip(ours, maf)])
        report.add(f"{name}: log likelihood over the maf's", gain, at_least=0)


def agreement(server, report, dataset, ensembles, observables):
    server.run("train", dataset=dataset, observables=observables)
    server.run("train", dataset=dataset, observables=observables, name="exact", method="reweight")
    for observable in observables:
        pulls = []
        for ensemble in ensembles:
            a, b = (
                server.moments(m, observable, **ensemble["parameters"]) for m in (dataset, "exact")
            )
            errors = [np.hypot(a[s]["error"], b[s]["error"]) for s in STATISTICS]
            pulls += [(a[s]["value"] - b[s]["value"]) / e for s, e in zip(STATISTICS, errors)]
        name = f"{dataset}, {observable}, microcanonical against reweight"
        report.add(f"{name}: rms pull", rms(pulls), at_most=1.2)
        report.add(f"{name}: share within 2", np.mean(np.abs(pulls) <= 2), at_least=0.9)
        report.add(f"{name}: largest pull", np.abs(pulls).max())


def against_reweighting(server, report):
    agreement(server, report, "nf4", server.import_example(), ["plaq", "pbp"])
    if is_present("ising-3d"):
        agreement(server, report, "ising", import_ising(server), ["m", "link"])


def two_peaks_without_an_action(server, report):
    if not is_present("public/deborah-nf4-clover"):
        return
    chains = {}
    for folder in sorted((DATA / "public/deborah-nf4-clover").glob("L12*")):
        columns = [np.loadtxt(folder / name)[:, 0] for name in ("plaq.dat", "pbp.dat")]
        chains[int(folder.name.split("k")[1]) / 1e5] = np.column_stack(columns)
    server.create("clover", [({"beta": 1.6, "kappa": k}, rows) for k, rows in chains.items()])
    server.run("train", dataset="clover")
    simulated = chains[0.1358][:, 1]
    edges = np.linspace(simulated.min(), simulated.max(), 31)
    for name, pbp in ("simulation", simulated), (
        "spline",
        server.samples("clover", 10**6, kappa=0.1358)[:, 1],
    ):
        density = np.histogram(pbp, edges, density=True)[0]
        low, high = density[:15].argmax(), 15 + density[15:].argmax()
        depth = density[low:high].min() / min(density[low], density[high])
        report.add(f"clover, {name}: lower peak", edges[low : low + 2].mean())
        report.add(f"clover, {name}: upper peak", edges[high : high + 2].mean())
        report.add(f"clover, {name}: valley over the lower peak", depth, at_most=0.5)


def frankfurt(server, report):
    folder = DATA / "public/frankfurt-mc-tools"
    if not is_present("public/frankfurt-mc-tools"):
        return
    for name, columns in ("uncorr", "s,c2"), ("short", "s,c2,c3"):
        action = {"terms": {"s": -1}, "per_site": False}
        server.call("PUT", f"/v1/datasets/{name}", {"action": action})
        for file in folder.glob(f"*_{name}.dat"):
            path = f"/v1/datasets/{name}/files"
            server.call("POST", path, file.read_bytes(), beta=file.name[:5], columns=columns)
        server.run("train", dataset=name, method="reweight")
    misses = []
    for name, column, row in re.findall(
        r"\| (\w+), (\d) \|(.*)\|", (folder / "SOURCE.md").read_text()
    ):
        beta, mean, variance, kurtosis, _ = map(float, row.split("|"))
        found = server.moments(name, f"c{column}", beta=beta, extrapolate=True)
        value = {s: found[s]["value"] for s in STATISTICS}
        misses.append(
            [value["mean"] - mean, value["variance"] / variance - 1, value["kurtosis"] - kurtosis]
        )
    for name, miss, limit in zip(
        ("mean", "relative variance", "kurtosis"), np.abs(misses).max(0), (1e-10, 2e-8, 1e-3)
    ):
        report.add(
            f"Frankfurt, {len(misses)} figures: largest difference in the {name}",
            miss,
            at_most=limit,
        )


CHECKS = [five_left_out, mass_left_out, against_reweighting, two_peaks_without_an_action, frankfurt]
