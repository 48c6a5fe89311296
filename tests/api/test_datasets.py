"""Uploads, and the command line's import."""

import gzip
import io
import os
import sqlite3
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support.server import PROGRAM, npy, tar


def text(first, last, shift=0):
    rows = (f"{t} {0.5 + 0.01 * np.sin(t + shift):.8f}\n" for t in range(first, last + 1))
    return "# traj plaq\n" + "".join(rows)


@pytest.fixture
def upload(server, name):
    server.call("PUT", f"/v1/datasets/{name}", {})
    return lambda body, **query: server.request("POST", f"/v1/datasets/{name}/files", body, **query)


def contents(server, name):
    ensembles = server.get(f"/v1/datasets/{name}")["ensembles"]
    return [(e["parameters"], e["rows"], e["streams"]) for e in ensembles]


def test_the_same_file_twice_counts_once(server, name, upload):
    assert upload(text(1, 50), beta=5.04, discard=10).json()["rows_added"] == 50
    revision = server.get(f"/v1/datasets/{name}")["revision"]
    for body, query in [
        (text(1, 50), {"beta": "5.0400"}),
        (text(1, 50).replace("\n", "\r\n"), {"beta": 5.04, "stream": "other"}),
        (gzip.compress(text(1, 30).encode()), {"beta": 5.04 + 1e-14}),
    ]:
        assert upload(body, **query).json()["files"][0]["outcome"] == "duplicate"
    assert contents(server, name) == [({"beta": 5.04}, 40, 1)]
    assert server.get(f"/v1/datasets/{name}")["revision"] == revision


def test_one_chain_never_replaces_another(server, name, upload):
    upload(text(1, 50), beta=5)
    for body, query in [
        (text(1, 50, 1), {}),
        (text(1, 60, 1), {"stream": 0}),
        (text(1, 20, 1), {"stream": 0}),
    ]:
        reply = upload(body, beta=5, **query)
        assert reply.status == 409 and "stream" in reply.detail
    upload(text(1, 50, 1), beta=5, stream=1)
    assert contents(server, name) == [({"beta": 5}, 100, 2)]


def test_a_chain_grows_and_restarts(server, name, upload):
    upload(text(1, 50), beta=5)
    assert upload(text(1, 60), beta=5).json()["rows_added"] == 10
    assert upload(text(61, 70), beta=5).json()["rows_added"] == 10
    report = upload(text(66, 80, 1), beta=5, stream=0).json()
    assert (report["rows_added"], report["rows_replaced"]) == (10, 5) and report["warnings"]
    history = server.get(f"/v1/ensembles/{report['files'][0]['ensemble']}/history", format="npy")
    expected = np.loadtxt(io.StringIO(text(1, 65) + text(66, 80, 1)))
    assert np.array_equal(history[:, :2], expected)


def test_files_without_trajectory_numbers_are_separate_chains(server, name, upload, rng):
    first, second = rng.normal(size=(2, 30, 2))
    for rows in (first, np.asfortranarray(second), first):
        assert upload(npy(rows), kappa=0.125, columns="a,b").status == 200
    assert contents(server, name) == [({"kappa": 0.125}, 60, 2)]


def test_a_misspelt_key_makes_no_ensemble(upload):
    upload(text(1, 20), beta=5, ns=4)
    assert "'discrad'" in upload(text(1, 20), beta=6, ns=4, discrad=5).detail
    assert "ns is missing" in upload(text(1, 20), beta=6).detail


FOLDER = {
    "run/a.dat": text(1, 40),
    "run/sub/b.dat.gz": gzip.compress(text(1, 40, 1).encode()),
    "run/c.dat": text(1, 40, 2),
    "run/notes.txt": "not listed",
    "run/manifest.csv": "file,beta,stream,discard,start\n"
    "a.dat,5,0,10,hot\nsub/b.dat.gz,5,1,,cold\nc.dat,6,0,0,hot\n",
}
FOLDER_CONTENTS = [({"beta": 5}, 65, 2), ({"beta": 6}, 40, 1)]


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return out.getvalue()


def test_archives_of_any_kind_give_the_same_dataset(server, name, upload):
    for archive in (tar(FOLDER), tar(FOLDER, "w:gz"), tar(FOLDER, "w:xz"), zipped(FOLDER)):
        assert upload(archive, discard=5).json()["skipped"] == ["run/notes.txt"]
        assert contents(server, name) == FOLDER_CONTENTS


@pytest.mark.parametrize(
    "archive, cause",
    [
        (tar({**FOLDER, "run/c.dat": text(1, 9) + "10 nan\n"}), "c.dat: line 11"),
        (tar({k: v for k, v in FOLDER.items() if k != "run/c.dat"}), "c.dat"),
        (tar({k: v for k, v in FOLDER.items() if k != "run/manifest.csv"}), "no manifest.csv"),
        (tar({**FOLDER, "run/manifest.csv": "file,beta\na.dat,5\nc.dat,5\n"}), "stream"),
        (tar(FOLDER, "w:gz")[:-200], "damaged"),
    ],
    ids=["nan", "missing", "unlisted", "clash", "truncated"],
)
def test_an_upload_is_all_or_nothing(server, name, upload, archive, cause):
    def count_blobs():
        database = sqlite3.connect(f"file:{server.database}?mode=ro", uri=True)
        count = database.execute("SELECT count(*) FROM blobs").fetchone()
        database.close()
        return count

    blobs = count_blobs()
    assert cause in upload(archive).detail
    assert contents(server, name) == [] and count_blobs() == blobs


def test_simultaneous_uploads_all_arrive_once(server, name, upload):
    with ThreadPoolExecutor(6) as pool:
        replies = list(
            pool.map(lambda i: upload(text(1, 30, i % 6), beta=5, stream=i % 6), range(18))
        )
    assert {reply.status for reply in replies} == {200}
    assert contents(server, name) == [({"beta": 5}, 180, 6)]


def test_columns_longer_than_a_chunk_come_back_exactly(server, name, rng):
    rows = rng.normal(size=(140000, 2))
    (ensemble,) = server.create(name, [({"beta": 1}, rows)])
    server.call("PATCH", f"/v1/ensembles/{ensemble['id']}", {"discard": 7})
    path = f"/v1/ensembles/{ensemble['id']}/history"
    assert np.array_equal(server.get(path, format="npy")[:, :2], rows[7:])
    assert np.array_equal(
        server.get(path, format="npy", all=True, observable="pbp")[:, 0], rows[:, 1]
    )


def test_streams_ensembles_and_datasets_can_be_deleted(server, name, upload):
    first = upload(tar(FOLDER)).json()["files"][0]["ensemble"]
    server.call("DELETE", f"/v1/ensembles/{first}", stream=1)
    assert contents(server, name) == [({"beta": 5}, 30, 1), ({"beta": 6}, 40, 1)]
    server.call("DELETE", f"/v1/ensembles/{first}")
    assert contents(server, name) == [({"beta": 6}, 40, 1)]
    server.call("DELETE", f"/v1/datasets/{name}")
    assert server.request("GET", f"/v1/datasets/{name}").status == 404


def test_put_changes_only_what_it_names(server, name):
    path = f"/v1/datasets/{name}"
    wilson = {"coupling": "beta", "terms": {"plaq": 6}, "per_site": True}
    assert server.call("PUT", path, {"action": "wilson"})["action"] == wilson
    assert server.call("PUT", path, {"volume": {"L": 2}})["action"] == wilson
    changed = server.call("PUT", path, {"action": None})
    assert (changed["action"], changed["volume"]) == (None, {"L": 2})


def test_the_import_command_takes_a_folder_or_leaves_nothing(server, name, tmp_path):
    def run_import():
        command = [
            PROGRAM,
            "import",
            tmp_path / "run",
            "--dataset",
            name,
            "--action",
            "wilson",
            "--discard",
            "5",
        ]
        environment = {**os.environ, "LATFLOW_URL": server.url, "LATFLOW_TOKEN": server.token}
        return subprocess.run(command, env=environment, capture_output=True, text=True)

    for path, content in {**FOLDER, "run/c.dat": "# traj plaq\n1 oops\n"}.items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content.encode() if isinstance(content, str) else content)
    failed = run_import()
    assert failed.returncode == 1 and "c.dat: line 2" in failed.stderr
    assert server.request("GET", f"/v1/datasets/{name}").status == 404
    (tmp_path / "run/c.dat").write_text(FOLDER["run/c.dat"])
    assert run_import().returncode == 0
    assert contents(server, name) == FOLDER_CONTENTS
