"""Builds the Debian package from a clone, and runs what it and `meson install` leave once the clone
is gone. Nothing is installed outside a temporary folder."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from support.server import ROOT, Server


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


def install_both_ways(folder):
    clone = folder / "clone"
    run("git", "clone", ROOT, clone)
    shutil.copytree(ROOT / "web/node_modules", clone / "web/node_modules", symlinks=True)
    # Node.js need not come from a Debian package, so the build's dependencies are not checked.
    run("dpkg-buildpackage", "-us", "-uc", "-b", "-d", cwd=clone)
    run(
        "meson",
        "install",
        "-C",
        *clone.glob("obj-*"),
        "--no-rebuild",
        "--destdir",
        folder / "meson",
    )
    run("dpkg-deb", "-x", *folder.glob("latflow_*.deb"), folder / "package")
    shutil.rmtree(clone)
    return [folder / "package", folder / "meson"]


def package(_, report):
    with tempfile.TemporaryDirectory() as folder:
        for root in install_both_ways(Path(folder)):
            with Server(root, program=root / "usr/bin/latflow") as server:
                server.import_example(archive=root / "usr/share/latflow/examples/qcd-nf4.tar.xz")
                server.run("train", dataset="nf4", replicas=2)
                rows = len(server.samples("nf4", 100, beta=5.06, am=0.06, ns=6))
                assets = re.findall(r'"/?(assets/[^"]+)"', server.request("GET", "/").body.decode())
                served = sum(server.request("GET", f"/{asset}").status == 200 for asset in assets)
            report.add(f"{root.name}: samples of the example's model", rows, at_least=100)
            report.add(f"{root.name}: dashboard files served", served, at_least=max(len(assets), 1))
            report.add(
                f"{root.name}: systemd units", len(list(root.rglob("system/latflow.*"))), 2, 2
            )


CHECKS = [package]
