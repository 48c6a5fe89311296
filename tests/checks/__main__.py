"""Long statistical checks. Fails if a target is missed."""

import argparse
import tempfile

from support.report import Report
from support.server import Server

from . import data_checks, landau_checks

checks = {
    check.__name__: check for module in (landau_checks, data_checks) for check in module.CHECKS
}
parser = argparse.ArgumentParser(prog="./run check", description=__doc__)
parser.add_argument("names", nargs="*", help=f"any of {', '.join(checks)}; all by default")
report = Report()
for name in parser.parse_args().names or checks:
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        checks[name](server, report)
raise SystemExit(report.missed)
