"""The dashboard's pure functions, run by Node.js."""

import json
import re
import subprocess

import numpy as np
from support.server import ROOT


def call(module, function, calls):
    source = f"""import {{ {function} }} from "./src/{module}";
        console.log(JSON.stringify({json.dumps(calls)}.map((each) => {function}(...each))));"""

    def run(command, text):
        options = {"cwd": ROOT / "web", "capture_output": True, "text": True, "check": True}
        return subprocess.run(command, input=text, **options).stdout

    return json.loads(run(["node"], run(["node_modules/.bin/esbuild", "--bundle"], source)))


def estimates(pairs):
    return call("lib/format", "formatEstimate", [[{"value": v, "error": e}] for v, e in pairs])


def test_estimates_read_as_physicists_write_them():
    written = {
        (5.04123, 0.00071): "5.0412(7)",
        (0.69, 0.0123): "0.690(12)",
        (0.42, 0.0096): "0.420(10)",
        (119.62, 1.23): "119.6(1.2)",
        (1234, 41): "1230(40)",
        (-0.001, 0.08): "0.00(8)",
        (-0.25, 0.08): "−0.25(8)",
        (1.234e-7, 4e-9): "1.23(4)×10⁻⁷",
        (2.5e9, 3e8): "2.5(3)×10⁹",
        (1.23456789, None): "1.2346",
    }
    assert estimates(written) == list(written.values())


def test_any_estimate_reads_back_as_itself():
    rng = np.random.default_rng(8)
    values = rng.normal(size=500) * 10 ** rng.uniform(-12, 12, 500)
    errors = abs(values) * 10 ** rng.uniform(-9, 2, 500)
    for value, error, text in zip(values, errors, estimates(zip(values, errors))):
        text = text.translate(str.maketrans("−⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "--0123456789"))
        shown, decimals, spread, power = re.fullmatch(
            r"(-?\d+\.?(\d*))\(([\d.]+)\)(?:×10(.+))?", text
        ).groups()
        scale = 10.0 ** int(power or 0)
        spread = float(spread) / (1 if "." in spread else 10 ** len(decimals))
        assert abs(float(shown) * scale - value) < 0.18 * error, text
        assert abs(spread * scale - error) < 0.15 * error, text


def test_a_spreadsheet_finds_no_formula_in_a_csv_file():
    rows = [["=1+1", 'a,"b"', -1.5, None, "@x"]]
    assert call("lib/download", "csv", [[rows]]) == ['\'=1+1,"a,""b""",-1.5,,\'@x\n']
