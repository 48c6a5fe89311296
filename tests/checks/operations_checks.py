"""A daemon under kills, and under many clients; sized by LATFLOW_KILLS and LATFLOW_SOAK_SECONDS."""

import asyncio
import os
import random
import time
from collections import Counter

import numpy as np
from support.kills import kill_repeatedly
from support.small_jobs import ENDLESS


def kills(server, report):
    count = int(os.environ.get("LATFLOW_KILLS", 200))
    for name, value in kill_repeatedly(server, count).items():
        limit = {"at_least": 1} if name in ("uploads", "jobs") else {"at_most": 0}
        report.add(f"{count} kills: {name}", value, **limit)


class Crowd:
    """Each method is one visit of one kind of client, on a connection of its own."""

    def __init__(self, server, job):
        self.server, self.job = server, f"/v1/jobs/{job}"
        self.statuses, self.latencies = Counter(), []

    def head(self, method, path, length=0):
        lines = [f"{method} {path} HTTP/1.1", "Host: soak", f"Content-Length: {length}"]
        return "\r\n".join([*lines, f"Authorization: Bearer {self.server.token}", "", ""]).encode()

    async def read_head(self, reader):
        head = await reader.readuntil(b"\r\n\r\n")
        self.statuses[int(head.split()[1])] += 1
        return head

    async def read_reply(self, reader):
        length = (await self.read_head(reader)).partition(b"Content-Length: ")[2]
        await reader.readexactly(int(length.split()[0]))

    async def poll_status(self, reader, writer):
        for _ in range(20):
            await asyncio.sleep(random.uniform(0, 0.6))
            began = time.perf_counter()
            writer.write(self.head("GET", self.job))
            await self.read_reply(reader)
            self.latencies.append(time.perf_counter() - began)

    async def query(self, reader, writer):
        await asyncio.sleep(random.uniform(0, 2))
        writer.write(self.head("GET", "/v1/models/nf4/moments?beta=5.06&am=0.06&ns=6"))
        await self.read_reply(reader)

    async def submit_and_delete(self, reader, writer):
        await asyncio.sleep(random.uniform(0, 4))
        await asyncio.to_thread(self.run_short_job)

    def run_short_job(self):
        job = self.server.run("interpolate", model="nf4", grid={"beta": 5.06, "am": 0.06, "ns": 6})
        self.statuses[self.server.request("DELETE", f"/v1/jobs/{job['id']}").status] += 1

    async def send_slowly(self, reader, writer):
        for byte in self.head("GET", self.job):
            writer.write(bytes([byte]))
            await asyncio.sleep(0.05)
        await self.read_reply(reader)

    async def read_slowly_and_vanish(self, reader, writer):
        writer.write(self.head("GET", "/v1/models/nf4/samples?beta=5.06&am=0.06&ns=6&n=10000000"))
        await self.read_head(reader)
        for _ in range(random.randrange(20, 40)):
            await reader.read(1000)
            await asyncio.sleep(0.5)

    async def vanish_in_an_upload(self, reader, writer):
        writer.write(self.head("POST", "/v1/datasets/nf4/files", 1 << 24) + bytes(3 << 19))
        await asyncio.sleep(random.uniform(2, 10))

    async def vanish_while_watching(self, reader, writer):
        writer.write(self.head("GET", self.job + random.choice(["/events", "?wait=1000"])))
        await asyncio.sleep(random.uniform(2, 10))

    async def keep_visiting(self, visit, until):
        while time.monotonic() < until:
            reader, writer = await asyncio.open_connection("127.0.0.1", self.server.port)
            await visit(reader, writer)
            writer.transport.abort()


def descriptors(server):
    return len(os.listdir(f"/proc/{server.process.pid}/fd"))


async def gather(crowd, seconds):
    """Returns the daemon's memory and descriptors, second by second."""
    clients = [crowd.poll_status] * 120 + [crowd.query] * 10 + [crowd.submit_and_delete] * 5
    clients += [crowd.send_slowly] * 20 + [crowd.read_slowly_and_vanish] * 5
    clients += [crowd.vanish_in_an_upload] * 10 + [crowd.vanish_while_watching] * 30
    until, use = time.monotonic() + seconds, []
    visits = asyncio.gather(*(crowd.keep_visiting(visit, until) for visit in clients))
    while time.monotonic() < until:
        await asyncio.sleep(1)
        use.append((crowd.server.megabytes("VmRSS"), descriptors(crowd.server)))
    await visits
    return np.array(use)


def soak(server, report):
    seconds = float(os.environ.get("LATFLOW_SOAK_SECONDS", 600))
    random.seed(1)
    server.import_example()
    server.run("train", dataset="nf4", replicas=10)
    crowd = Crowd(server, server.submit("sample", **ENDLESS, chains=64))
    before = descriptors(server)
    quarters = [part.mean(0) for part in np.array_split(asyncio.run(gather(crowd, seconds)), 4)]
    time.sleep(3)
    megabytes, open_files = quarters[3] / quarters[1]
    failed = sum(count for status, count in crowd.statuses.items() if status >= 400)
    report.add(f"soak of {seconds:g} s with 200 clients: replies", crowd.statuses.total())
    report.add("soak: replies with 4xx or 5xx", failed, at_most=0)
    report.add(
        "soak: status requests, 99th percentile, ms",
        1e3 * np.quantile(crowd.latencies, 0.99),
        at_most=20,
    )
    report.add("soak: memory in the last quarter, MB", quarters[3][0])
    report.add("soak: memory, last quarter over second", megabytes, at_most=1.1)
    report.add("soak: descriptors, last quarter over second", open_files, at_most=1.1)
    # SQLite keeps one for each reader that was open at once, for the next to use.
    report.add("soak: descriptors left over", descriptors(server) - before, at_most=40)
    report.add("soak: workers still busy", server.get(crowd.job)["state"] == "running", at_least=1)


CHECKS = [kills, soak]
