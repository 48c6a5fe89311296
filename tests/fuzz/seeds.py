"""Valid inputs for each target to start from."""

import bz2
import gzip
import io
import lzma
import struct
import tempfile
import zipfile

import numpy as np
from support import outputs
from support.landau import Landau
from support.server import Server, npy, tar

TABLE = b"# traj plaq pbp\n1 0.51 2.1e-01\n2 0.52 0.22D+00\n1 0.51 0.21\n2 0.5 0.2\n3 0.53 0.2"
MANIFEST = b'file,beta,stream,discard,note\na.dat,5.04,0,10,"hot, long"\nb.dat,5.05,1,,cold\n'


def file():
    def twice(write):
        return write(outputs.measure(1, 3)) + "\0" + write(outputs.measure(3, 4, 1))

    for write in [*outputs.LOGS, outputs.cl2qcd, outputs.cl2qcd_pbp]:
        yield b"\0" + write(outputs.measure(1, 3)).encode()
        yield b"\x80" + twice(write).encode()
    yield b"\1" + outputs.cl2qcd(outputs.measure(1, 3), old=True, rectangles=True).encode()
    for packed in (TABLE, gzip.compress(TABLE), bz2.compress(TABLE), lzma.compress(TABLE)):
        yield b"\0" + packed
    yield b'\0\xef\xbb\xbfA title\r\n;"Traj";plaq\r\n0;1;0,5\r\n\r\n1;2;-0,25\r\n'
    yield b"\x80traj,plaq\n1,0.5\n2,0.6\n\0traj\tpbp\n2\t0.1\n3\t0.2\n"
    yield b"\3 1.05e+00\t 7.4e-04\t1\n 1.06e+00\t-8.9e-04\t2\n"
    yield b"\00419743.66 0.5239\n19845.30 0.5214\n"
    yield b"\0061 0.5 hot 0.2\n2 0.6 cold 0.3\n"
    for array in (np.arange(6.0).reshape(3, 2), np.arange(40, dtype="i4").reshape(2, 20)):
        yield b"\5" + npy(array)


def folder():
    files = {"run/manifest.csv": MANIFEST, "run/b5.04_s1/a.dat.gz": gzip.compress(TABLE)}
    for mode in ("w", "w:gz", "w:bz2", "w:xz"):
        yield b"\0" + (tar(files)[:4096] if mode == "w" else tar(files, mode))
    zipped = io.BytesIO()
    with zipfile.ZipFile(zipped, "w", zipfile.ZIP_DEFLATED) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    yield b"\0" + zipped.getvalue()
    yield b"\1" + MANIFEST
    yield b"\1A title\n# File;Beta;mu\na.dat;5,04;1\n"
    yield b"\2\nNf2.6/muiPiT/mass0020/nt6/ns24/b4.6400_s1234_continueWithNewChain/rhmc_output"
    yield b"\2\nl246f21b4640m002m05a/24^3x6/x_s024t06_b0464000/5.355_h-0.1.dat"
    yield b"\2L{ns}/b{beta:1.}_*m{am:0.}/run{stream}\ntop/L8/b504_xm05/run_a/out/log"


def model():
    flow = {"blocks": 1, "hidden": [4], "epochs": 1, "replicas": 1}
    methods = {"microcanonical": {"replicas": 2}, "reweight": {"replicas": 2}}
    with tempfile.TemporaryDirectory() as scratch, Server(scratch) as server:
        grid = Landau().grid(1, 150, (0.09, 0.11), (6,), (-0.7, 0, 0.7))
        server.create("seed", grid, action="wilson")
        for method, settings in {**methods, "maf": flow, "spline": flow}.items():
            server.run("train", dataset="seed", method=method, **settings)
            content = server.request("GET", "/v1/models/seed/file").body[16:-64]
            (provenance,) = struct.unpack_from("<Q", content)
            yield content[8 + -(-provenance // 8) * 8 + 8 :]  # noqa: E203
