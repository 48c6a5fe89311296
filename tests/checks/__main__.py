"""Long statistical checks. Fails if a target is missed."""

import argparse
import importlib
import tempfile
from pathlib import Path

from support.report import Report
from support.server import Server

modules = [
    importlib.import_module(f"checks.{file.stem}")
    for file in sorted(Path(__file__).parent.glob("*_checks.py"))
]
checks = {check.__name__: check for module in modules for check in module.CHECKS}
parser = argparse.ArgumentParser(prog="./run check", description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(checks)}; all by default")
report = Report()
for name in parser.parse_args().names or checks:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        checks[name](server, report)
raise SystemExit(report.missed)
