"""The systemd units and the example settings, checked without starting a service."""

import re
import subprocess

from support.server import PROGRAM, ROOT, Server


def analyse(*arguments):
    return subprocess.run(["systemd-analyze", *arguments], capture_output=True, text=True)


def test_the_units_are_valid_and_hardened(tmp_path):
    service, socket = tmp_path / "latflow.service", tmp_path / "latflow.socket"
    template = (ROOT / "systemd/latflow.service.in").read_text()
    service.write_text(
        template.replace("@bindir@", str(PROGRAM.parent)).replace("@sysconfdir@", "/etc")
    )
    socket.write_text((ROOT / "systemd/latflow.socket").read_text())
    verified = analyse("verify", "--recursive-errors=no", "--man=no", service, socket)
    assert (verified.returncode, verified.stdout + verified.stderr) == (0, "")
    scored = analyse("security", "--offline=true", "--threshold=20", service)
    assert scored.returncode == 0, scored.stdout


def test_every_example_setting_is_known(tmp_path):
    example = (ROOT / "systemd/latflow.conf").read_text()
    (tmp_path / "latflow.conf").write_text(re.sub(r"^#(?!tls_| )", "", example, flags=re.M))
    with Server(tmp_path, "--config", tmp_path / "latflow.conf") as server:
        assert server.as_new_user("ada").get("/v1/whoami")["quota"]["storage_mb"] == 51200
