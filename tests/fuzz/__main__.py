"""Runs the libFuzzer targets one after another, each until it has had its processor time."""

import argparse
import math
import os
import resource
import subprocess

from support.server import ROOT

from . import seeds

BUILD = ROOT / "build-fuzz"
TARGETS = {"file": 8192, "folder": 16384, "model": 65536}  # The longest input of each.


def build():
    options = ["-Dfuzz=true", "-Dbuildtype=debugoptimized", "-Db_sanitize=address,undefined"]
    options += ["-Db_lundef=false", "-Dc_args=-fsanitize=fuzzer-no-link -fno-sanitize-recover=all"]
    if not (BUILD / "build.ninja").exists():
        environment = {**os.environ, "CC": "clang"}
        subprocess.run(["meson", "setup", BUILD, ROOT, *options], env=environment, check=True)
    programs = [f"tests/fuzz/{target}" for target in arguments.targets or TARGETS]
    subprocess.run(["ninja", "-C", BUILD, "--quiet", *programs], check=True)


def spent():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def fuzz(target, seconds):
    corpus, log = BUILD / "corpus" / target, BUILD / f"{target}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(getattr(seeds, target)()):
        (corpus / f"seed{number}").write_bytes(seed)
    # Random addresses can collide with the sanitizers' shadow memory.
    command = ["setarch", "-R", BUILD / "tests/fuzz" / target, corpus, "-timeout=120"]
    command += [f"-max_len={TARGETS[target]}", f"-artifact_prefix={BUILD}/{target}-"]
    start, status = spent(), 0
    with log.open("w") as out:
        while not status and (left := seconds - (spent() - start)) > 0:
            limit = f"-max_total_time={math.ceil(max(left, min(seconds, 30)))}"
            status = subprocess.run([*command, limit], stderr=out).returncode
            verdict = f"FAILED, see {log}" if status else "clean"
            print(f"{target}: {spent() - start:.0f} s of processor time, {verdict}", flush=True)
    return not status


parser = argparse.ArgumentParser(prog="./run fuzz", description=__doc__)
parser.add_argument("--seconds", type=int, default=600, help="for each target")
parser.add_argument("targets", nargs="*", help=f"any of {', '.join(TARGETS)}; all by default")
arguments = parser.parse_args()
build()
raise SystemExit(not all([fuzz(name, arguments.seconds) for name in arguments.targets or TARGETS]))
