"""Real slurmctld, slurmd and munged, on the loopback of a private network namespace."""

import os
import signal
import socket
import subprocess
from pathlib import Path

from support.server import eventually

ARRAY_SIZE = 4
CONFIGURATION = """
ClusterName=latflow
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.socket,cred_expire=5
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
MessageTimeout=2
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/%n
SlurmctldPidFile={folder}/controller.pid
SlurmdPidFile={folder}/%n.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1
SlurmdParameters=config_overrides
ReturnToService=2
MaxArraySize={array_size}
MailProg=/bin/true
NodeName=n[1-2] NodeHostname=localhost NodeAddr=127.0.0.1 Port=[16818-16819] CPUs=2 RealMemory=4000
PartitionName=main Nodes=ALL Default=YES
PartitionName=short Nodes=ALL MaxTime=10
"""


class Cluster:
    def __init__(self, folder, array_size=ARRAY_SIZE):
        assert [name for _, name in socket.if_nameindex()] == ["lo"], "use ./run test slurm"
        self.folder, self.processes = folder, {}
        socket.sethostname("localhost")
        self.ask("ip", "link", "set", "lo", "up")
        self.ask("ip", "address", "add", "127.0.0.2/8", "dev", "lo")
        folder.chmod(0o755)
        for name in ("state", "n1", "n2"):
            (folder / name).mkdir()
        os.environ["SLURM_CONF"] = str(folder / "slurm.conf")
        text = CONFIGURATION.format(folder=folder, array_size=array_size)
        (folder / "slurm.conf").write_text(text)
        self.ask("mungekey", "--create", "--keyfile", folder / "key")
        files = [f"--{name}-file={folder / name}" for name in ("key", "pid", "seed")]
        munge = ["munged", "-F", "-S", folder / "munge.socket", "--origin=127.0.0.1", *files]
        self.commands = {"munge": munge, "controller": ["slurmctld", "-D"]}
        self.commands |= {node: ["slurmd", "-D", "-N", node] for node in ("n1", "n2")}
        for name in self.commands:
            self.start(name)
            eventually((folder / "munge.socket").exists)
        self.await_idle()

    def ask(self, *command):
        return subprocess.run(command, capture_output=True, text=True).stdout

    def start(self, name):
        with open(self.folder / f"{name}.log", "a") as log:
            self.processes[name] = subprocess.Popen(self.commands[name], stdout=log, stderr=log)

    def stop(self, name, how=signal.SIGTERM):
        process = self.processes.pop(name)
        process.send_signal(how)
        process.wait()

    def await_idle(self):
        eventually(lambda: self.ask("sinfo", "-h", "-p", "main", "-o", "%D %T").strip() == "2 idle")

    def queue(self, fields="%i", states="PD,R"):
        lines = self.ask("squeue", "-h", "-r", "-t", states, "-o", fields).splitlines()
        return [line.split() for line in lines]

    def task_processes(self, node):
        """Of the tasks that Slurm runs on one of this cluster's nodes."""
        wanted = {f"SLURMD_NODENAME={node}", f"SLURM_CONF={os.environ['SLURM_CONF']}"}
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if wanted <= set((process / "environ").read_text(errors="replace").split("\0")):
                    found.append(int(process.name))
            except OSError:
                continue
        return found

    def options(self, folder, **settings):
        (Path(folder) / "spool").mkdir(exist_ok=True)
        settings = {"spool": Path(folder) / "spool", "partitions": "main,short", **settings}
        return [f"--slurm-{name.replace('_', '-')}={value}" for name, value in settings.items()]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.ask("scancel", "--user=root")
        eventually(lambda: not self.queue(states="PD,R,CG"))
        for name in reversed(self.commands):
            self.stop(name)
