"""The queue: events, cancelling, restarts, and results that depend only on the seed."""

import json
import signal
import subprocess

import numpy as np
import pytest
from support.server import PROGRAM, Server

SMALL = {"dataset": "toy", "method": "spline", "blocks": 1, "hidden": [8], "patience": 0}


def create_toy(server):
    rng = np.random.default_rng(1)
    ensembles = [({"beta": b}, rng.normal([b, 0], 1, (600, 2)).cumsum(1)) for b in (0, 1, 2)]
    server.create("toy", ensembles, action={"terms": {"plaq": 1}, "per_site": False})


def events(server, job, **headers):
    headers["Authorization"] = f"Bearer {server.token}"
    connection = server.open("GET", f"/v1/jobs/{job}/events", headers=headers)
    try:
        event = {}
        for line in connection.getresponse():
            field, _, value = line.decode().strip().partition(": ")
            event[field] = value
            if field == "data":
                yield event["event"], json.loads(value), event.get("id")
    finally:
        connection.close()


def await_metric(server, job):
    assert any(kind == "metric" for kind, _, _ in events(server, job))


def test_events_carry_progress_both_curves_and_the_end(server):
    create_toy(server)
    job = server.submit("train", epochs=12, replicas=1, **SMALL)
    seen = list(events(server, job))
    progress = [data["progress"] for kind, data, _ in seen if kind == "progress"]
    metrics = [data for kind, data, _ in seen if kind == "metric"]
    assert progress == sorted(progress) and progress[-1] == 1
    assert seen[-1][:2] == ("end", server.get(f"/v1/jobs/{job}"))
    assert metrics == server.get(f"/v1/jobs/{job}/metrics")["items"]
    for curve in ("train_loss", "validation_loss"):
        assert [m["step"] for m in metrics if m["name"] == curve] == list(range(1, 13))
    resumed = events(server, job, **{"Last-Event-ID": [e[2] for e in seen if e[0] == "metric"][-3]})
    assert [data for kind, data, _ in resumed if kind == "metric"] == metrics[-2:]


def test_a_short_job_passes_a_long_one_which_cancels_without_a_model(server, name):
    create_toy(server)
    long = server.submit("train", name=name, epochs=100000, **SMALL)
    await_metric(server, long)
    assert server.get(f"/v1/jobs/{long}", wait=0.05)["state"] == "running"
    short = server.run("train", epochs=2, replicas=1, **SMALL)
    assert short["cpu_seconds"] > 0 and short["result"]["rows_trained"] == 2 * 3 * 480
    assert server.call("POST", f"/v1/jobs/{long}/cancel")["state"] == "cancelled"
    assert server.request("POST", f"/v1/jobs/{short['id']}/cancel").status == 409
    assert server.request("GET", f"/v1/models/{name}").status == 404


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_every_acknowledged_job_finishes_as_if_never_interrupted(tmp_path, how):
    with Server(tmp_path, workers=1) as server:
        create_toy(server)
        spec = {"epochs": 1500, "replicas": 1, **SMALL}
        jobs = [server.submit("train", name="long", **spec)]
        await_metric(server, jobs[0])
        jobs += [
            server.submit("train", name=f"m{i}", epochs=3, replicas=1, **SMALL) for i in range(9)
        ]
        token = server.token
        server.stop(how)
        server.start()
        assert server.token == token
        assert {server.wait(job)["state"] for job in jobs} == {"succeeded"}
        assert [m["version"] for m in server.get("/v1/models")["items"]] == [1] * 10
        assert len(server.get(f"/v1/jobs/{jobs[0]}/metrics", limit=10000)["items"]) == 3000
        server.run("train", name="whole", **spec)
        assert np.array_equal(
            server.samples("long", 99, beta=0.5), server.samples("whole", 99, beta=0.5)
        )


def test_the_seed_fixes_the_model_whatever_the_workers(tmp_path):
    def answers(workers, seed):
        folder = tmp_path / f"{workers}-{seed}"
        folder.mkdir()
        with Server(folder, workers=workers) as server:
            create_toy(server)
            found = []
            for spec in (
                {"epochs": 4, **SMALL},
                {"dataset": "toy"},
                {"dataset": "toy", "method": "reweight"},
            ):
                server.run("train", seed=seed, replicas=3, **spec)
                found.append(
                    (server.moments("toy", beta=0.5), server.samples("toy", 9, beta=0.5).tolist())
                )
            return found

    first = answers(1, 7)
    assert answers(2, "7") == first
    assert all(a != b for a, b in zip(answers(2, 8), first))


def test_early_stopping_keeps_the_best_weights(server, name, rng):
    server.create(name, [({"beta": 1}, rng.normal(size=(100, 2)))])
    spec = {"method": "spline", "epochs": 3000, "patience": 15, "learning_rate": 0.02}
    job = server.run("train", dataset=name, replicas=1, **spec)
    metrics = server.get(f"/v1/jobs/{job['id']}/metrics")["items"]
    curve = [m["value"] for m in metrics if m["name"] == "validation_loss"]
    assert len(curve) == np.argmin(curve) + 1 + 15 < 3000
    assert job["result"]["loss"]["validation"] == min(curve)


@pytest.mark.parametrize("rate", [30, 1e8])
def test_a_diverged_run_fails_with_the_cause_and_stores_no_model(server, name, rate):
    create_toy(server)
    error = server.failure(
        "train", dataset="toy", name=name, method="maf", learning_rate=rate, epochs=5, replicas=1
    )
    assert "diverged" in error and "learning_rate" in error
    assert server.request("GET", f"/v1/models/{name}").status == 404


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["--listen", "127.0.0.1:0"], "another latflow"),
        (["--listen", "0.0.0.0:0"], "--behind-proxy"),
        (["--workers", "many"], "workers"),
        (["--verbose"], "--verbose"),
    ],
)
def test_the_daemon_refuses_to_start_wrongly(server, arguments, cause):
    command = [PROGRAM, "serve", "--db", server.database, *arguments]
    refused = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert refused.returncode != 0 and cause in refused.stderr


def test_settings_come_from_a_config_file(tmp_path):
    (tmp_path / "latflow.conf").write_text("# Ours.\ninstruction_set = baseline\nlisten = no\n")
    with Server(tmp_path, "--config", tmp_path / "latflow.conf") as server:
        assert server.get("/v1/health")["instruction_set"] == "baseline"
