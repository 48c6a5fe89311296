"""The dashboard in Chromium without a GPU: how soon pictures follow a slider, and views open.

The CPU time is that of the daemon and the whole browser. It tells more where the machine is busy.
"""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np
from support.browser import Browser
from support.server import Server
from support.stored import copy_job

JOBS, ROWS = 10_000, 1_000_000

# From each move of the slider until both pictures are drawn. The next move comes with the next
# frame, as in a drag.
DRAG = """
const [name, shares, done] = arguments;
const slider = document.querySelector(`[data-slider="${name}"] [type="range"]`);
const drawn = (figure) => new Promise((resolve) => document
  .querySelector(`[data-figure="${figure}"]`).addEventListener("drawn", resolve, { once: true }));
const times = [];
(async () => {
  for (const share of shares) {
    await new Promise(requestAnimationFrame);
    const start = performance.now();
    const pictures = Promise.all([drawn("histogram"), drawn("density")]);
    slider.value = Number(slider.min) + share * (slider.max - slider.min);
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    await pictures;
    times.push(performance.now() - start);
  }
  done(times);
})();
"""

# From the start of a fresh page load until so many elements are there.
OPENED = """
const [selector, count, done] = arguments;
const look = () => document.querySelectorAll(selector).length >= count
  ? done(performance.now()) : setTimeout(look, 5);
look();
"""

SWITCH = """
document.querySelector("main .stage").remove();
location.hash = `#/${arguments[0]}`;
return performance.now();
"""


def fill(server):
    server.import_example()
    server.run("train", dataset="nf4")
    server.run("critical-mass", model="nf4")
    theory = {"name": "scalar", "shape": [8, 8], "m2": 10}
    job = server.run("anneal", theory=theory, to={"m2": 1})["id"]
    rows = np.random.default_rng(1).normal(size=(ROWS, 2))
    server.create("long", [({"beta": 5, "ns": 8, "nt": 4}, rows)])
    server.stop()
    copy_job(server, job, JOBS)
    server.start()


def cpu_ms():
    """Of this process's living descendants."""
    stats = {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            stats[file.parent.name] = file.read_text().rpartition(")")[2].split()

    def below(parent):
        children = [(pid, stat) for pid, stat in stats.items() if stat[1] == parent]
        return sum(sum(map(int, stat[11:15])) + below(pid) for pid, stat in children)

    return 1000 * below(str(os.getpid())) / os.sysconf("SC_CLK_TCK")


def time_drags(report, page):
    drags = {"beta": np.linspace(0.3, 0.85, 40), "am": np.linspace(0.45, 0.9, 40)}
    for name, shares in drags.items():
        page.open("explorer/nf4?am=0.06&ns=6")
        page.expect("(", '[data-figure="kurtosis"] output')
        start = cpu_ms()
        times = page.driver.execute_async_script(DRAG, name, list(shares))
        spent = cpu_ms() - start
        report.add(
            f"dashboard: ms to follow the {name} slider, median", np.median(times), at_most=50
        )
        report.add(f"dashboard: ms to follow the {name} slider, 90%", np.quantile(times, 0.9))
        report.add(f"dashboard: CPU ms per move of the {name} slider", spent / len(shares))


def time_views(report, page):
    plots = ".js-plotly-plot:has(.xtick)"
    views = {
        "explorer/nf4": (plots, 7),
        "phase/nf4": (plots, 2),
        "data/long": (plots, 4),
        "jobs": (".jobs tbody tr", 40),
        "jobs/1": (plots, 1),
        "jobs/new": ("form", 1),
        "samplers": (plots, 1),
        "api": (".route", 1),
    }
    for route, sign in views.items():
        times, spent = [], []
        for _ in range(3):
            page.driver.get("about:blank")
            start = cpu_ms()
            page.open(route)
            times.append(page.driver.execute_async_script(OPENED, *sign))
            spent.append(cpu_ms() - start)
        report.add(f"dashboard: ms to load and draw {route}", np.median(times), at_most=1000)
        report.add(f"dashboard: CPU ms to load and draw {route}", np.median(spent))
        # On a loaded page. The reload drops the replies that it has kept.
        page.open("jobs/2")
        page.driver.refresh()
        page.drawn("kurtosis-scaling")
        start, began = cpu_ms(), page.script(SWITCH, route)
        ended = page.driver.execute_async_script(OPENED, *sign)
        report.add(f"dashboard: ms to switch to {route}", ended - began, at_most=1000)
        report.add(f"dashboard: CPU ms to switch to {route}", cpu_ms() - start)


def dashboard(report, folder):
    with Server(folder) as server, Browser(folder, logs=False) as page:
        fill(server)
        page.sign_in(server)
        time_drags(report, page)
        time_views(report, page)


PARTS = [dashboard]
