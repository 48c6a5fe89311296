"""Learned samplers at their default settings, trained at L = 8."""

from support.lattice import o4, pull, scalar

PULL = 3.5
SPINS = {"theory": o4([8, 8], 1.0), "to": {"beta": 1.1}}
FREE = {"theory": scalar(8, 10), "to": {"m2": 1}}
PHI4 = {"theory": scalar(8, 1), "to": {"m2": -4, "lambda": 6.008}}


def learn(server, report, name, path, seconds=120, **settings):
    """Returns an annealing with fresh walkers."""
    job = server.run("train-sampler", name=name, **path, **settings)
    report.add(f"{name}: CPU seconds of training", job["cpu_seconds"], at_most=seconds)
    return server.run("anneal", sampler=name, walkers=8192, seed=2)["result"]


def show_gain(report, name, result, plain, least, delta_f):
    report.add(f"{name}: var(W)", result["var_w"]["value"])
    report.add(f"{name}: gain over {plain}", plain / result["var_w"]["value"], at_least=least)
    report.add(f"{name}: pull of Delta F", pull(result["delta_f"], *delta_f), at_most=PULL)


def show_contest(server, report, samplers, **target):
    result = server.run("compare", samplers=samplers, **target)["result"]
    for row in result["points"]:
        rate = row["effective_per_cpu_second"]
        report.add(f"{row['sampler']}: effective samples per CPU second", rate or float("nan"))
    for verdict in result["verdict"].values():
        print(verdict["text"])


def learned_o4(server, report):
    for name, settings, plain, least in (
        ("o4-stencil", {}, 0.231, 8),
        ("o4-cnn", {"network": "cnn"}, 0.231, 12),
        ("o4-snf", {"method": "snf"}, 0.0061, 2),
    ):
        result = learn(server, report, name, SPINS, **settings)
        show_gain(report, name, result, plain, least, (-3.6491, 6e-4))
        large = server.run("anneal", sampler=name, theory=o4([32, 32], 1.0))["result"]
        report.add(f"{name}: ESS at L = 32", large["ess"]["value"], at_least=0.65)
    show_contest(server, report, ["o4-stencil", "o4-snf"], walkers=8192)


def learned_free(server, report):
    for step, least in (("euler", 5), ("split", 100)):
        result = learn(server, report, f"free-{step}", FREE, step=step)
        show_gain(report, f"free-{step}", result, 3.26, least, (-35.861268,))


def learned_phi4(server, report):
    target = PHI4["theory"] | PHI4["to"]
    hmc = server.run("sample", theory=target, method="hmc", samples=40000)["result"]
    truth = hmc["observables"]["susceptibility"]
    report.add(f"HMC: susceptibility = {truth['value']:.5g} +-", truth["error"])
    methods = ["nets", "snf", "flow", "cnf"]
    for method in methods:
        result = learn(server, report, method, PHI4, 600 if method == "cnf" else 120, method=method)
        least = 0.8 if method == "cnf" else None
        report.add(f"{method}: ESS", result["ess"]["value"], at_least=least)
        estimates = {method: result}
        if "metropolis" in result:
            estimates[f"{method} chain"] = result["metropolis"]
            report.add(f"{method} chain: acceptance", result["metropolis"]["acceptance"])
        for name, source in estimates.items():
            found = source["observables"]["susceptibility"]
            label = f"{name}: susceptibility = {found['value']:.4f} +- {found['error']:.4f}, pull"
            report.add(label, pull(found, truth["value"], truth["error"]), at_most=PULL)
    show_contest(server, report, methods)


CHECKS = [learned_o4, learned_free, learned_phi4]
