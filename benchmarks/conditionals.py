"""Time `verify_conditional` on long vectors of latent variables, with right and wrong claims.

python benchmarks/conditionals.py               3,000 mixture labels, 2,000 truncated normals
python benchmarks/conditionals.py --scale 10    ten times as many
"""

import argparse
import time

import numpy as np
import pymc as pm
from scipy import special, stats

import checks
import closed_form as cf


def mixture_labels(size: int, slip: float) -> checks.Result:
    rng = np.random.default_rng(0)
    y = rng.normal(3.0 * rng.integers(3, size=size))
    with pm.Model() as model:
        w, mu = pm.Dirichlet("w", np.ones(3)), pm.Normal("mu", 0, 5, shape=3)
        variance = pm.InverseGamma("variance", 3, 2)
        pm.Normal("y", mu[pm.Categorical("z", w, shape=size)], variance**0.5, observed=y)

    def labels(w, mu, variance, y):
        logs = np.log(w) - (y[:, None] - mu) ** 2 / (2 * variance * slip)
        return cf.Categorical(special.softmax(logs, axis=1))

    return checks.verify_conditional(model, "z", labels)


def probit_latents(size: int, slip: float) -> checks.Result:
    rng = np.random.default_rng(0)
    x = np.c_[np.ones(size), rng.normal(size=(size, 2))]
    y = (x @ [0.3, 1, -1] + rng.normal(size=size) > 0).astype(int)
    with pm.Model() as model:
        z = pm.Normal("z", x @ pm.Normal("beta", 0, 2, shape=3), 1, initval=2.0 * y - 1)
        pm.Bernoulli("y", pm.math.switch(z > 0, 1.0, 0.0), observed=y)

    def latents(beta):
        mean = x @ beta * slip
        return stats.truncnorm(np.where(y, -mean, -np.inf), np.where(y, np.inf, -mean), mean)

    return checks.verify_conditional(model, "z", latents)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--scale", type=float, default=1, help="multiplies the sizes")
    scale = parser.parse_args().scale
    mixture_labels(3, 2)  # Loads the modules.
    print("| Conditional | Size | Claim | Verdict | CPU s |\n|---|--:|---|---|--:|")
    for check, usual in ((mixture_labels, 3000), (probit_latents, 2000)):
        for claim, slip in (("right", 1), ("wrong", 1.01)):
            size, started = round(usual * scale), time.process_time()
            verdict, seconds = check(size, slip).verdict, time.process_time() - started
            name = check.__name__.replace("_", " ").capitalize()
            print(f"| {name} | {size:,} | {claim} | {verdict} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
