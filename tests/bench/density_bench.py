"""Training and querying density models."""

import time

import numpy as np
from support.landau import Landau
from support.server import Server, npy

from .timing import CORE, best, compare, run_peer, seconds

NETWORK = {"method": "maf", "blocks": 8, "hidden": [64, 64], "batch": 256, "patience": 0}


def query_latencies(server, model, at):
    path = f"/v1/models/{model}/samples"
    return 1e3 * np.array([seconds(lambda: server.request("GET", path, **at)) for _ in range(300)])


def flow(report, folder):
    peer, landau = run_peer("maf.py"), Landau()
    at = landau.point(0.3, 0.06, 10)
    with Server(folder, workers=1, cores=CORE) as server:
        server.create("landau", landau.grid(1))
        rates = []
        for _ in range(3):
            start = time.perf_counter()
            job = server.run("train", dataset="landau", epochs=20, replicas=1, **NETWORK)
            rates.append(job["result"]["rows_trained"] / (time.perf_counter() - start))
        compare(report, "training rows/s", max(rates), peer.get("train_rows_per_s"), 2)

        def sample():
            server.call("GET", "/v1/models/landau/samples", n=10**6, format="npy", **at)

        compare(report, "samples/s", 1e6 / best(sample), peer.get("samples_per_s"), 3)
        body, path = npy(server.samples("landau", 10**6, **at)), "/v1/models/landau/log-density"
        taken = best(lambda: server.call("POST", path, body, format="npy", **at))
        compare(report, "log densities/s", 1e6 / taken, peer.get("log_prob_rows_per_s"), 1.2)
        for form in ("json", "csv"):
            path = "/v1/models/landau/samples"
            taken = best(lambda: server.request("GET", path, n=10**6, format=form, **at))
            report.add(f"samples/s as {form}", 1e6 / taken)


def responsiveness(report, folder):
    with Server(folder) as server:
        server.import_example()
        server.run("train", dataset="nf4", name="flow", epochs=1, replicas=1, **NETWORK)
        server.run("train", dataset="nf4")
        at = {"beta": 5.06, "am": 0.06, "ns": 6}
        for model in ("flow", "nf4"):
            idle = query_latencies(server, model, at)
            report.add(f"1,000 samples of {model}, median ms", np.median(idle), at_most=3)
        report.add("idle daemon, MB", server.megabytes("VmRSS"), at_most=30)
        server.samples("flow", 10**7, **at)
        report.add("after 10^7 samples, MB", server.megabytes("VmRSS"), at_most=30)
        server.submit("train", dataset="nf4", epochs=10000, **NETWORK)
        time.sleep(1)
        busy = query_latencies(server, "flow", at)
        report.add("1,000 samples while training, median ms", np.median(busy), at_most=20)
        report.add("1,000 samples while training, slowest ms", busy.max(), at_most=20)


def reweighting(report, folder):
    peer, rng, ensembles = run_peer("reweight.py"), np.random.default_rng(0), []
    for beta in np.arange(10) - 4.5:
        action = rng.normal(-beta, 1, 10**5)
        ensembles.append(
            ({"beta": beta}, np.c_[action, 0.6 * action + rng.normal(0, 0.8, 10**5)])
        )
    with Server(folder) as server:
        server.create("gauss", ensembles, "s,pbp", action={"terms": {"s": -1}, "per_site": False})
    with Server(folder, workers=1, cores=CORE) as server:

        def solve_and_scan(**options):
            server.run("train", dataset="gauss", method="reweight", **options)
            grid = {"beta": {"from": -4.5, "to": 4.5, "count": 200}}
            server.run("interpolate", model="gauss", grid=grid)

        taken = best(lambda: solve_and_scan(replicas=1))
        peer_rate = peer and 1 / peer["total_s"]
        compare(report, "reweightings with a scan per s", 1 / taken, peer_rate, 10)
        report.add("reweighting, peak MB", server.megabytes("VmHWM"), at_most=100)
        report.add("reweighting with a scan and errors, s", seconds(solve_and_scan))


def default_training(report, folder):
    landau, taken, peak = Landau(), {}, {}
    with Server(folder) as server:
        for count in (2000, 20000):
            server.create(f"landau{count}", landau.grid(1, count), action="wilson")
    for workers, count in ((2, 2000), (1, 2000), (2, 20000)):
        with Server(folder, workers=workers) as server:
            taken[workers, count] = best(lambda: server.run("train", dataset=f"landau{count}"))
            peak[workers, count] = server.megabytes("VmHWM")
    report.add("default train, two workers, s", taken[2, 2000], at_most=20)
    report.add("default train, two workers over one", taken[1, 2000] / taken[2, 2000], at_least=1.7)
    report.add("default train, peak MB", peak[2, 2000])
    report.add("ten times the rows, time ratio", taken[2, 20000] / taken[2, 2000], at_most=10)
    report.add("ten times the rows, memory ratio", peak[2, 20000] / peak[2, 2000], at_most=10)


PARTS = [flow, responsiveness, reweighting, default_training]
