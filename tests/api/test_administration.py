"""The commands token, backup and restore, and databases of earlier versions."""

import json
import lzma
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.fixture import FIXTURES, assert_contains, fetch
from support.kills import is_intact
from support.server import PROGRAM, Server
from support.small_jobs import CHAINS, ENDLESS, FLOW


def latflow(*arguments, server=None):
    settings = {"LATFLOW_URL": server.url, "LATFLOW_TOKEN": server.token} if server else {}
    command = [PROGRAM, *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | settings, timeout=120
    )


def test_tokens_from_a_shell(tmp_path):
    with Server(tmp_path) as server:
        made = latflow("token", "create", "ada", "--role", "viewer", "--days", "3", server=server)
        ada = {"Authorization": f"Bearer {made.stdout.strip()}"}
        assert server.request("GET", "/v1/whoami", headers=ada).json()["role"] == "viewer"
        listed = latflow("token", "list", server=server).stdout.splitlines()
        assert [line.split()[:2] for line in listed[1:]] == [["admin", "admin"], ["ada", "viewer"]]
        assert latflow("token", "revoke", "ada", server=server).returncode == 0
        assert server.request("GET", "/v1/whoami", headers=ada).status == 401
        assert latflow("token", "create", server=server).returncode == 2
        new = latflow("token", "reset", "--db", server.database).stdout.strip()
        assert server.request("GET", "/v1/whoami").status == 401
        server.token = new
        assert server.get("/v1/whoami")["role"] == "admin"
    assert "next start" in latflow("token", "reset", "--db", server.database).stderr
    with Server(tmp_path) as server:
        assert server.token != new


def test_a_live_backup_restores_everything_and_its_jobs_go_on(tmp_path):
    backup, restored = tmp_path / "backup.db", tmp_path / "restored"
    restored.mkdir()
    paths = [
        "/v1/jobs/2",
        "/v1/jobs/1/rows",
        "/v1/models/o2",
        "/v1/models/o2/file",
        "/v1/ensembles/1/history",
    ]
    with Server(tmp_path) as server, ThreadPoolExecutor() as pool:
        ada = server.as_new_user("ada")
        ada.run("sample", dataset="o2", **CHAINS)
        ada.run("train", dataset="o2", **FLOW)
        endless = ada.submit("sample", **ENDLESS)
        waiting = ada.submit("sample", after=endless, **CHAINS)
        before = [fetch(ada, path) for path in paths]
        copying = pool.submit(latflow, "backup", backup, "--db", server.database)
        while not copying.done():
            ada.run("sample", **CHAINS)
        assert copying.result().returncode == 0, copying.result().stderr
        assert "exists already" in latflow("backup", backup, "--db", server.database).stderr
        assert "another latflow" in latflow("restore", backup, "--db", server.database).stderr
    assert "exists already" in latflow("restore", backup, "--db", server.database).stderr
    assert backup.stat().st_mode & 0o777 == 0o600
    assert latflow("restore", backup, "--db", restored / "latflow.db").returncode == 0
    with Server(restored) as server:
        server.token = ada.token
        assert [fetch(server, path) for path in paths] == before
        server.call("POST", f"/v1/jobs/{endless}/cancel")
        assert "did not succeed" in server.wait(waiting)["error"]
    assert is_intact(server.database)


def test_a_damaged_backup_restores_nothing(server, landau, tmp_path):
    backup = tmp_path / "backup.db"
    assert latflow("backup", backup, "--db", server.database).returncode == 0
    whole = backup.read_bytes()
    for content in (whole[: len(whole) // 2], b"", b"text" * 999):
        backup.write_bytes(content)
        assert latflow("restore", backup, "--db", tmp_path / "new.db").returncode == 1
        assert {file.name for file in tmp_path.iterdir()} == {"backup.db", "new.db.lock"}


@pytest.mark.numerical
@pytest.mark.parametrize("kept", sorted(FIXTURES.glob("*.db.xz")), ids=lambda path: path.name)
def test_a_database_of_an_earlier_version_opens_whole(tmp_path, kept):
    record = json.loads(
        lzma.decompress(kept.with_name(kept.name.replace(".db.", ".json.")).read_bytes())
    )
    (tmp_path / "latflow.db").write_bytes(lzma.decompress(kept.read_bytes()))
    with Server(tmp_path) as server:
        server.token = record["token"]
        for path, reply in record["replies"].items():
            assert_contains(fetch(server, path), reply, path)
        assert [server.wait(job)["error"] for job in record["unfinished"]] == [None, None]
        server.run("sample", extend=record["extendable"], samples=50)
    assert is_intact(server.database)
