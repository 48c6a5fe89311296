"""What simulation programs write, for made-up measurements."""

import math
import random
from dataclasses import dataclass


@dataclass
class Measurement:
    """The values are binary fractions, so that they print exactly, also when multiplied by 3."""

    traj: int
    plaq: float
    rect: float
    loop: tuple
    pbp: tuple


def measure(first, last, branch=0):
    """The values depend only on the branch and the trajectory."""
    for traj in range(first, last + 1):
        draw = random.Random(f"{branch} {traj}").randrange
        values = [draw(1, 1024) / 1024 for _ in range(8)]
        yield Measurement(traj, *values[:2], tuple(values[2:4]), tuple(values[4:]))


def cl2qcd(rows, old=False, rectangles=False, preconditioned=False):
    text = ""
    for m in rows:
        values = [m.plaq, m.plaq + 0.125, m.plaq - 0.125, *m.loop, math.hypot(*m.loop), -0.25]
        more = [0.78, 0.78, 1, 0, 0] + [0, 0] * preconditioned if old else [1, 12.31]
        fields = [m.traj, *(f"{v:.15g}" for v in values), *more] + [m.rect] * rectangles
        text += "\t".join(map(str, fields)) if old else "".join(f" {f:>22}" for f in fields)
        text += "\n"
    return text


def cl2qcd_pbp(rows):
    return "".join(f"{m.traj}\t" + "".join(f"{v:.15e}   " for v in m.pbp) + "\n" for m in rows)


def simulateqcd_lines(lines):
    return "".join(f"# [2025-03-04 10:15:02] {line}\n" for line in lines)


def simulateqcd(rows):
    lines = ["INFO: Plaquette = 1.0000000e+00"]
    for m in rows:
        lines += ["INFO: reduced plaq = 1.2e+04", "\033[33mWARNING: slow solver\033[0m"]
        lines += [f"INFO: MEASUREMENT: {m.traj}", "INFO: Polyakov Loop = (%.10e, %.10e)" % m.loop]
        lines += [f"INFO: Plaquette = {m.plaq:.10e}", f"INFO: Rectangle = {m.rect:.10e}"]
        lines += [f"INFO: CHI_UD = {v:.10e}" for v in m.pbp[:2]]
        lines += [f"INFO: CHI_S = {v:.10e}" for v in m.pbp[2:]]
    return simulateqcd_lines(lines)


def simulateqcd_quenched(rows):
    return simulateqcd_lines(
        line
        for m in rows
        for line in (f"INFO: Plaquette = {m.plaq}", "INFO: Polyakov loop = (%s,%s)" % m.loop)
    )


MILC_INPUT = "nx 24\nny 24\nnz 24\nnt 6\nbeta 6.5\n"


def milc(rows):
    text = MILC_INPUT + "dyn_mass 0.01 0.05\ndyn_flavors 2 1\nu0 1\nCHECK PLAQ: 3.0e+00 3.0e+00\n"
    for m in rows:
        text += "ACCEPT: delta S = -3.1e-02\nPLAQUETTE ACTION: 1.2e+05\n"
        text += f"PLAQ:\t{3 * m.plaq + 0.25}\t{3 * m.plaq - 0.25}\nPLAQ_V: 9 9\n"
        text += f"P_LOOP:\t{3 * m.loop[0]}\t{3 * m.loop[1]}\nGACTION: {m.rect:.10e}\n"
        for source in (0, 1):
            for mass, value in (0.05, m.pbp[2 + source]), (0.01, m.pbp[source]):
                text += f"PBP: mass {mass:e}     {value + 1:.12e}  {value - 1:.12e}"
                text += f"  1.2e-04  1.2e-04 ( {source + 1} of 2 )\n"
    return text


def milc_pure_gauge(rows):
    return MILC_INPUT + "".join(
        f"GMES {3 * m.loop[0]} {3 * m.loop[1]} 9.99e+01 {3 * m.plaq - 0.5} {3 * m.plaq + 0.5}\n"
        for m in rows
    )


def openqcd(rows, header="8x16x16x16 lattice\nbeta = 5.3\nc0 = 1.0, c1 = 0.0\n"):
    return header + "".join(
        f"Trajectory no {m.traj}\ndH = +2.5e-01, iac = 1\nAverage plaquette = {3 * m.plaq}\n"
        "Acceptance rate = 0.95\n\n"
        for m in rows
    )


def grid(rows, action="WilsonGaugeAction", inexact=0):
    lines = [f"[{action}] Beta: 5.7"]
    for m in rows:
        lines += [f"-- # Trajectory = {m.traj - 1}"]
        lines += ["Skipping Metropolis test"] * (m.traj <= inexact)
        lines += ["Unsmeared plaquette", f"Plaquette: [ {m.traj} ] {m.plaq}"]
        lines += ["Smeared plaquette", f"Plaquette: [ {m.traj} ] 0.99"]
        lines += [f"Polyakov Loop: [ {m.traj} ] (%s,%s)" % m.loop]
    return "".join(f"\033[32mGrid : Message : 812.2 s : \033[0m{line}\033[0m\n" for line in lines)


def hirep(rows, colon=":"):
    return "[MAIN][0]Initial plaquette: 1.0\n" + "".join(
        f"[MAIN][0]Trajectory #{m.traj}...\n"
        f"[MAIN][0]Trajectory #{m.traj}: generated in [12 sec 310442 usec]\n"
        f"[MAIN][0]Plaquette{colon} {m.plaq:.16e}, Smeared: 9.9e-01\n"
        "[ADJ_POLYAKOV][0]Polyakov direction 0 = 7.0e-01\n"
        f"[FUND_POLYAKOV][0]Polyakov direction 0 = {m.loop[0]} {m.loop[1]}\n"
        "[FUND_POLYAKOV][0]Polyakov direction 1 = 0.9 0.9\n"
        for m in rows
    )


LOGS = [simulateqcd, simulateqcd_quenched, milc, milc_pure_gauge, openqcd, grid, hirep]
