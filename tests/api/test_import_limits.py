"""Input past a limit is refused in little memory, and long input is read in little."""

import gzip
import os
import resource
import tarfile

import numpy as np
import pytest
from support.server import Server, npy, tar

SANITIZED = "LATFLOW_SANITIZED" in os.environ
MIB = 1 << 20


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """A sanitizer's shadow memory leaves no room for a cap."""
    with Server(tmp_path_factory.mktemp("capped"), workers=1) as server:
        if not SANITIZED:
            resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (300 * MIB, 300 * MIB))
        yield server
        assert SANITIZED or server.megabytes("VmHWM") < 100


def repeated(piece, count, start=b""):
    return gzip.compress(start) + gzip.compress(piece) * count


def header(name, size=0):
    entry = tarfile.TarInfo(name)
    entry.size = size
    return entry.tobuf(tarfile.GNU_FORMAT)


CASES = {
    "line": lambda: (repeated(b"1" * MIB, 40, b"traj plaq\n1 0.5\n"), "line 3 is longer"),
    "log line": lambda: (repeated(b"1" * MIB, 40, b"PLAQ: 1 1\n"), "line 2 is longer"),
    "zeros": lambda: (repeated(bytes(MIB), 40, b"a"), "line 1 is longer"),
    "preamble": lambda: (repeated((b"#" + b"x" * 1022 + b"\n") * 1024, 40), "first 16 MiB"),
    "columns": lambda: (" ".join(f"c{i}" for i in range(1025)) + "\n" + "1 " * 1025, "1024 col"),
    "entries": lambda: (repeated(header("a.txt") * 1000, 201), "200000 entries"),
    "declared": lambda: (gzip.compress(header("a.txt", 33 << 30) + bytes(9999)), "32 GiB"),
    "path": lambda: (tar({"a/" * 3000 + "b": "x"}), "4096 bytes"),
    "manifest": lambda: (repeated(b"\n" * MIB, 40, header("manifest.csv", 40 * MIB)), "32 MiB"),
}


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused(capped, case):
    body, cause = CASES[case]()
    reply = capped.request("POST", "/v1/datasets/big/files", body, create=True, beta=5)
    assert reply.status == 413 and cause in reply.detail


@pytest.mark.numerical
def test_a_long_file_needs_little_memory(capped):
    body = repeated(b"1 2 3 4 5 6 7 8\n" * 65536, 32, b"a b c d e f g h\n")
    report = capped.call("POST", "/v1/datasets/long/files", body, create=True, beta=5)
    assert report["rows_added"] == 32 * 65536


def test_no_entry_is_written_by_its_name(capped, tmp_path):
    names = [str(tmp_path / "b5.0.dat"), "../b5.1.dat", "=cmd|x/b5.2.dat"]
    body = tar({name: "traj plaq\n1 0.5\n" for name in names})
    report = capped.call("POST", "/v1/datasets/names/files", body, create=True)
    assert len(report["files"]) == 3 and report["files"][2]["stream"] == "_cmd_x"
    assert not list(tmp_path.iterdir()) and not list(capped.database.parent.parent.glob("b5*"))


def test_an_array_of_shape_columns_by_rows_is_turned(capped, rng):
    rows = rng.normal(size=(50, 2))
    for array in (rows.T, np.ascontiguousarray(rows.T)):
        path = "/v1/datasets/turned/files"
        report = capped.call("POST", path, npy(array), create=True, beta=5, columns="a,b")
        path = f"/v1/ensembles/{report['ensembles'][0]['id']}/history"
        assert np.array_equal(capped.get(path, format="npy")[:, :2], rows)
