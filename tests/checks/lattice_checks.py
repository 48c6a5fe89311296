"""Lattice theories against published values. Each check takes a few minutes of CPU time."""

from support.lattice import EPSILONS, FREE_VARIANCE, o4, pull, scalar

PULL = 3.5

# The two requests of docs/sampling.md.
FREE_STUDY = {
    "job": {
        "kind": "anneal",
        "theory": scalar(4, 10),
        "to": {"m2": 1},
        "work": "biased",
        "walkers": 4096,
    },
    "grid": {"L": [4, 8, 16, 32], "epsilon": EPSILONS, "steps": [500, 1000, 2000]},
    "range": {"epsilon": [0.3, 10]},
}
O4_STEPS = {0.1: 100, 0.3: 100, 1: 200, 3: 600, 10: 2000}
O4_STUDY = {
    "job": {"kind": "anneal", "theory": o4([4, 4], 1.0), "to": {"beta": 1.1}, "walkers": 8192},
    "grid": {"L": [4, 8, 16], "work": ["unbiased", "biased"]},
    "cases": [{"epsilon": epsilon, "steps": steps} for epsilon, steps in O4_STEPS.items()],
}

# var(W) by L and work, at each epsilon of O4_STEPS, from an independent program; and its errors.
O4_VARIANCE = {
    (4, "unbiased"): [0.1089, 0.0896, 0.0615, 0.0415, 0.0585],
    (4, "biased"): [0.1088, 0.0880, 0.0534, 0.0242, 0.0081],
    (8, "unbiased"): [0.339, 0.264, 0.178, 0.135, 0.219],
    (8, "biased"): [0.339, 0.258, 0.150, 0.0660, 0.0220],
    (16, "unbiased"): [1.30, 1.06, 0.684, 0.511, 0.883],
    (16, "biased"): [1.30, 1.04, 0.567, 0.259, 0.084],
}
O4_RELATIVE_ERROR = {4: 0.01, 8: 0.02, 16: 0.03}


def show(report, name, estimate):
    report.add(f"{name} = {estimate['value']:.7g} +-", estimate["error"])


def show_pulls(report, name, pulls):
    rms = (sum(p * p for p in pulls) / len(pulls)) ** 0.5
    report.add(f"{name}: rms pull of {len(pulls)} variances", rms, at_most=1.5)
    report.add(f"{name}: largest pull", max(pulls), at_most=PULL)


def compare_published(report, name, job, observable, value, error):
    estimate = job["result"]["observables"][observable]
    show(report, f"{name}: {observable}", estimate)
    report.add(f"{name}: pull from {value}", pull(estimate, value, error), at_most=PULL)
    report.add(f"{name}: CPU seconds", job["cpu_seconds"])


def o3_link(server, report):
    theory = {"name": "o-n", "n": 3, "shape": [64, 64], "beta": 1.5}
    job = server.run("sample", theory=theory, chains=32, samples=50000, overrelaxation=3)
    compare_published(report, "O(3), 64^2, beta 1.5", job, "link", 0.601683, 2e-6)


def su3_plaquette(server, report):
    theory = {"name": "su3", "shape": [16] * 4, "beta": 6.0}
    length = {"thermalisation": 100, "samples": 50, "overrelaxation": 3}
    job = server.run("sample", theory=theory, extendable=False, **length)
    compare_published(report, "SU(3), 16^4, beta 6", job, "plaq", 0.59368, 2e-5)


def free_scaling(server, report):
    job = server.run("scaling", **FREE_STUDY)
    pulls = []
    for point in job["result"]["points"]:
        at = point["parameters"]
        pulls.append(pull(point["var_w"], FREE_VARIANCE[at["L"]][EPSILONS.index(at["epsilon"])]))
    show_pulls(report, "free scalar", pulls)
    [fit] = job["result"]["fits"]
    for name, variable, published in (("b", "L", 2.0), ("d", "epsilon", 0.94)):
        label = f"free scalar: exponent of {variable}"
        label += f" (+- {fit[name]['error']:.3f}; {fit['exact'][name]:.3f} on exact values)"
        report.add(label, fit[name]["value"], published - 0.1, published + 0.1)
    report.add("free scalar: CPU seconds", job["cpu_seconds"])


def o4_scaling(server, report):
    job = server.run("scaling", **O4_STUDY)
    pulls = []
    for point in job["result"]["points"]:
        at = point["parameters"]
        known = O4_VARIANCE[at["L"], at["work"]][list(O4_STEPS).index(at["epsilon"])]
        pulls.append(pull(point["var_w"], known, known * O4_RELATIVE_ERROR[at["L"]]))
    show_pulls(report, "O(4)", pulls)
    [fit] = [fit for fit in job["result"]["fits"] if fit["parameters"]["work"] == "biased"]
    show(report, "O(4), biased work: exponent of L", fit["b"])
    show(report, "O(4), biased work: exponent of epsilon", fit["d"])
    report.add("O(4): CPU seconds", job["cpu_seconds"])


def cp9_topology(server, report):
    theory = {"name": "cp-n", "n": 10, "shape": [48, 48], "beta": 0.92, "defect_size": 4}
    ladder = {"coupling": "defect", "to": 0, "rungs": 8}
    requests = {
        "plain chain": {
            "kind": "sample",
            "theory": theory,
            "samples": 10000,
            "thermalisation": 4000,
        },
        "tempering": {"kind": "sample", "theory": theory, "samples": 1500, "tempering": ladder},
        "annealing": {"kind": "anneal", "theory": theory | {"defect": 0}, "to": {"defect": 1}}
        | {"steps": 96, "walkers": 2048, "chains": 16},
    }
    jobs = {name: server.submit(**request) for name, request in requests.items()}
    chi = {}
    for name, number in jobs.items():
        job = server.wait(number)
        chi[name] = job["result"]["observables"]["topological_susceptibility"]
        if chi[name]:
            show(report, f"CP^9, {name}: topological susceptibility", chi[name])
            cost = job["cpu_seconds"] * (chi[name]["error"] / 0.01 / chi[name]["value"]) ** 2
            report.add(f"CP^9, {name}: CPU seconds for 1%, at the rate of this run", cost)
        if job["result"].get("tau", {}).get("charge"):
            show(report, f"CP^9, {name}: tau of the charge", job["result"]["tau"]["charge"])
        report.add(f"CP^9, {name}: CPU seconds", job["cpu_seconds"])
    distance = pull(chi["annealing"], chi["tempering"]["value"], chi["tempering"]["error"])
    report.add("CP^9: pull between tempering and annealing", distance, at_most=PULL)


def deconfinement(server, report):
    job = {"kind": "sample", "dataset": "su3", "theory": {"name": "su3", "shape": [8, 8, 8, 4]}}
    job |= {"samples": 600, "overrelaxation": 3}
    sweep = server.run("sweep", job=job, grid={"beta": [5.62, 5.66, 5.69, 5.72, 5.76]})
    server.run("train", dataset="su3", observables=["plaq", "polyakov"])
    [point] = server.run("transition", model="su3", observable="polyakov")["result"]["points"]
    name = f"SU(3), 8^3 x 4: beta_pc (+- {point['beta_pc']['error']:.4f})"
    report.add(name, point["beta_pc"]["value"], 5.67, 5.71)
    report.add("SU(3), 8^3 x 4: CPU seconds of sampling", sweep["cpu_seconds"])


CHECKS = [o3_link, su3_plaquette, free_scaling, o4_scaling, cp9_topology, deconfinement]
