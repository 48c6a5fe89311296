"""TLS, systemd's protocols, the log and the metrics."""

import http.client
import json
import os
import signal
import socket
import ssl
import subprocess
from pathlib import Path

import pytest
from support.server import PROGRAM, Server, eventually
from support.small_jobs import CHAINS


def entries(log, event):
    lines = map(json.loads, log.read_text().splitlines())
    return [entry for entry in lines if entry["event"] == event]


def make_certificate(folder, key="key.pem"):
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    command += f" -addext subjectAltName=IP:127.0.0.1 -out chain.pem -keyout {key}"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return ssl.create_default_context(cafile=folder / "chain.pem")


class SecureServer(Server):
    def __init__(self, folder, **options):
        self.context = make_certificate(folder)
        files = ["--tls-certificate", folder / "chain.pem", "--tls-key", folder / "key.pem"]
        super().__init__(folder, *files, **options)

    def new_connection(self):
        return http.client.HTTPSConnection("127.0.0.1", self.port, context=self.context)


@pytest.mark.filterwarnings("ignore:ssl.TLSVersion")
def test_tls_is_1_2_or_later(tmp_path):
    with SecureServer(tmp_path) as server:
        for version in (ssl.TLSVersion.TLSv1_3, ssl.TLSVersion.TLSv1_2):
            server.context.maximum_version = version
            server.run("sample", **CHAINS)
        client = {"LATFLOW_URL": f"https://127.0.0.1:{server.port}", "LATFLOW_TOKEN": server.token}
        for trust, status in [({}, 4), ({"LATFLOW_CA_FILE": tmp_path / "chain.pem"}, 0)]:
            listed = subprocess.run(
                [PROGRAM, "jobs"], env=os.environ | client | trust, capture_output=True
            )
            assert listed.returncode == status
        server.context.set_ciphers("DEFAULT:@SECLEVEL=0")
        server.context.minimum_version = ssl.TLSVersion.TLSv1
        server.context.maximum_version = ssl.TLSVersion.TLSv1_1
        with pytest.raises(OSError) as refusal:
            server.get("/v1/health")
        assert "NO_PROTOCOLS" not in str(refusal.value)  # which the client alone would raise


def test_a_hangup_loads_a_new_certificate_but_not_a_bad_one(tmp_path):
    log = tmp_path / "log"
    with log.open("w") as file, SecureServer(tmp_path, log=file) as server:
        kept = server.open("GET", "/v1/health")
        kept.getresponse().read()
        server.context = make_certificate(tmp_path)
        with pytest.raises(ssl.SSLCertVerificationError):
            server.get("/v1/health")
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: entries(log, "reloaded"))
        make_certificate(tmp_path, key="other.pem")
        server.process.send_signal(signal.SIGHUP)
        assert "do not match" in eventually(lambda: entries(log, "cannot_reload"))[0]["error"]
        assert server.get("/v1/whoami")["name"] == "admin"
        kept.request("GET", "/v1/health")
        assert kept.getresponse().status == 200
        kept.close()


@pytest.mark.parametrize(
    "options, cause",
    [(["--tls-key", "key"], "together"), (["--tls-key", "k", "--tls-certificate", "gone"], "gone")],
)
def test_half_a_tls_set_up_is_refused(tmp_path, options, cause):
    command = [PROGRAM, "serve", "--listen", "127.0.0.1:0", *options]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert refused.returncode != 0 and cause in refused.stderr


def test_it_takes_a_passed_socket_and_reports_to_its_supervisor(tmp_path):
    supervisor = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
    with supervisor, socket.create_server(("127.0.0.1", 0)) as listener:
        supervisor.bind(str(tmp_path / "notify"))
        supervisor.settimeout(60)
        early = http.client.HTTPConnection(*listener.getsockname())
        early.request("GET", "/v1/health")
        settings = {"NOTIFY_SOCKET": str(tmp_path / "notify"), "WATCHDOG_USEC": "9000000"}
        script = 'LISTEN_PID=$$ LISTEN_FDS=1 exec "$0" serve --listen 127.0.0.1:0 3<&0 </dev/null'
        daemon = subprocess.Popen(
            ["sh", "-c", script, PROGRAM], stdin=listener, cwd=tmp_path, env=os.environ | settings
        )
        try:
            assert [supervisor.recv(99) for _ in range(2)] == [b"READY=1", b"WATCHDOG=1"]
            assert early.getresponse().status == 200
        finally:
            daemon.terminate()
            early.close()
        eventually(lambda: supervisor.recv(99) == b"STOPPING=1")
        assert daemon.wait(60) == 0


def test_the_log_tells_who_did_what_and_holds_no_token(tmp_path):
    log = tmp_path / "log"
    with log.open("w") as file, Server(tmp_path, "--log-level", "debug", log=file) as server:
        ada = server.as_new_user("ada")
        job = ada.run("sample", **CHAINS)["id"]
        ada.call("PUT", "/v1/datasets/hers", {})
        for path in (
            "/v1/tokens/{}",
            "/v1/jobs/{}",
            "/{}",
            "/v1/jobs?token={}",
            "/v1/models/%0a{}",
        ):
            for method in ("GET", "DELETE"):
                server.request(method, path.format(ada.token))
        server.request("GET", "/v1/jobs", headers={"Authorization": f"Bearer {ada.token}0"})
        server.process.terminate()
        output = server.process.stdout.read()
        server.process.wait(60)
    assert all(token not in log.read_text() + output for token in (ada.token, server.token))
    (change,) = [entry for entry in entries(log, "request") if entry.get("method") == "PUT"]
    assert (change["user"], change["target"], change["address"]) == ("ada", "hers", "127.0.0.1")
    assert [(entry["job"], entry["state"]) for entry in entries(log, "job_ended")] == [
        (job, "succeeded")
    ]
    assert entries(log, "request")[-1]["level"] == "warning"


def test_the_first_start_shows_a_terminal_the_sign_in_link(tmp_path):
    def greeting():
        screen, terminal = os.openpty()
        command = [PROGRAM, "serve", "--listen", "127.0.0.1:0", "--log-level", "error"]
        with subprocess.Popen(command, cwd=tmp_path, stdout=terminal) as daemon:
            text = os.read(screen, 4096)
            daemon.terminate()
        os.write(terminal, b"\0")
        while not text.endswith(b"\0"):
            text += os.read(screen, 4096)
        os.close(screen)
        os.close(terminal)
        return text.decode()

    first, second = greeting(), greeting()
    token = (tmp_path / "latflow.db.token").read_text().strip()
    assert f"/#token={token}" in first and token not in second


def metrics(server):
    lines = server.request("GET", "/v1/metrics").body.decode().splitlines()
    return {line.split()[0]: float(line.split()[1]) for line in lines if not line.startswith("#")}


def test_metrics_count_and_an_unread_log_stalls_nothing(tmp_path):
    with Server(tmp_path, log=subprocess.PIPE) as server:
        for _ in range(600):
            server.request("GET", "/v1/jobs", headers={})
        server.run("sample", **CHAINS)
        found = metrics(server)
        assert found['latflow_requests_total{status="4xx"}'] == 600
        assert found['latflow_request_seconds_bucket{le="+Inf"}'] == 601
        assert found['latflow_jobs{state="succeeded"}'] == 1
        assert found["latflow_log_lines_dropped_total"] > 0 and found["latflow_connections"] >= 1
        assert all(value >= 0 for value in found.values())
    server.process.stderr.close()


def test_deleting_the_token_file_replaces_the_admin_token(tmp_path):
    with Server(tmp_path) as server:
        file = Path(f"{server.database}.token")
        file.unlink()
        eventually(file.exists)
        assert server.request("GET", "/v1/whoami").status == 401
        server.token = file.read_text().strip()
        assert server.get("/v1/whoami")["role"] == "admin"
