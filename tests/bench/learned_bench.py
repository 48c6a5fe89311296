"""Training a CNN drift."""

from support.lattice import scalar
from support.server import Server

from .timing import CORE, compare, run_peer

BATCH, BATCHES_PER_EPOCH = 64, 100

# The peer's three 3 x 3 layers, with 16 channels. Ours are tied by the lattice's symmetry.
DRIFT = {
    "name": "drift",
    "theory": scalar(16, 10),
    "to": {"m2": 9.9},
    "network": "cnn",
    "radius": 1,
    "channels": 16,
    "batch": BATCH,
}


def langevin_steps_per_second(server, steps, epochs):
    """Whole jobs, so with their Markov chains, validation and test."""
    spec = DRIFT | {"steps": steps, "epochs": epochs, "epsilon": 0.01 * steps}
    seconds = server.run("train-sampler", **spec)["cpu_seconds"]
    return epochs * BATCHES_PER_EPOCH * BATCH * steps / seconds


def drift_training(report, folder):
    peers = [run_peer("drift.py", "--peer", peer) for peer in ("torch", "jax")]
    fastest = max(peer.get("lattices_per_s", 0) for peer in peers)
    with Server(folder, workers=1, cores=CORE) as server:
        # Along a path, each drift serves the step that arrives and the one that departs.
        for steps, epochs, target in ((20, 2, 3), (1, 8, None)):
            rate = langevin_steps_per_second(server, steps, epochs)
            compare(report, f"CNN drift, paths of {steps}, lattice steps/s", rate, fastest, target)


PARTS = [drift_training]
