"""Fields of jobs whose results do not matter."""

CHAINS = {"theory": {"name": "o-n", "n": 2, "shape": [4, 4], "beta": 0.5}, "samples": 50}
ENDLESS = {**CHAINS, "samples": 1000, "every": 1000000, "thermalisation": 0}
FLOW = {"method": "spline", "blocks": 1, "hidden": [4], "epochs": 1, "replicas": 1}
