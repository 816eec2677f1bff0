"""A sampler of the beta-binomial cases as a separate program, with faults on request."""

import argparse
import json
import os
import random
import sys
import time
from pathlib import Path

parser = argparse.ArgumentParser()
for name in ("draws", "chains", "seed"):
    parser.add_argument(f"--{name}", type=int, default={"draws": 4000, "chains": 4}.get(name, 0))
for name in ("data", "out", "fault", "name"):
    parser.add_argument(f"--{name}", default={"name": "p"}.get(name))
parser.add_argument("--widen", type=float, default=1)
parser.add_argument("--digits", type=int, default=17)
asked = parser.parse_args()

print("x" * 5000, "last words", file=sys.stderr, flush=True)
if asked.fault == "hang":
    time.sleep(600)
if asked.fault in ("0", "3", "77"):
    sys.exit(int(asked.fault))
while time.process_time() < float(os.environ.get("BURN", 0)):  # CPU seconds to waste.
    pass

data = json.loads(Path(asked.data).read_text())
alpha = data["prior_alpha"] + sum(data["successes"])
beta = data["prior_beta"] + sum(data["trials"]) - sum(data["successes"])
shapes = alpha / asked.widen**2, beta / asked.widen**2
random.seed(asked.seed)
lines = [f"chain,{asked.name},n_steps"]
for chain in range(asked.chains):
    lines += [
        f"{chain},{random.betavariate(*shapes):.{asked.digits}g},3" for _ in range(asked.draws)
    ]
with open(Path(asked.out, "draws.csv"), "w") if asked.out else sys.stdout as file:
    print(*lines, sep="\n", file=file)
