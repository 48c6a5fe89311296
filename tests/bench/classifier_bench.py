"""Training and applying the classifier of the transition's order, in processor time."""

from pathlib import Path

from support.landau import Landau
from support.server import Server

from .timing import CORE, compare, run_peer


def classifier(report, folder):
    peer = run_peer(Path(__file__).with_name("classifier_peer.py").resolve())
    with Server(folder, workers=1, cores=CORE) as server:

        def cost(**spec):
            vit = {"model": "landau", "method": "vit", "universality": "mean-field"}
            return server.run("critical-mass", **vit, **spec)["cpu_seconds"]

        server.create("landau", Landau().grid(1), action="wilson")
        server.run("train", dataset="landau")
        report.add("vit with training, processor seconds", cost())
        report.add("vit with a stored classifier, processor seconds", cost(classifier="landau-vit"))
        server.run("train", dataset="landau", method="reweight", replicas=1)
        short, long = (cost(networks=2, examples=4000, epochs=epochs) for epochs in (1, 41))
        rate = 2 * 4000 * 40 / (long - short)
        compare(report, "transformer training images/s", rate, peer.get("images_per_s"), 2)


PARTS = [classifier]
