"""The random draws of a sweep, into which one slip can be planted."""

from dataclasses import dataclass, field

import numpy as np

SLIPS = {
    "normal": ("variance for sd", "mean shifted", "sd too small", "shared noise", "rare branch"),
    "mvnormal": ("Cholesky factor transposed", "elements drawn separately", "mean shifted"),
    "gamma": ("shape too large", "half forgotten", "rate for scale"),
    "beta": ("counts swapped", "one success too many"),
    "labels": ("log weights halved",),
    "metropolis": ("ratio tempered", "ratio inverted"),
}


@dataclass
class Draws:
    """A generator's draws, by the name of the variable. That of `target` has the slip."""

    rng: np.random.Generator
    target: str = ""
    slip: str = ""
    kinds: dict = field(default_factory=dict)
    """The kind of draw that each variable has had."""

    def _slip(self, name, kind):
        self.kinds[name] = kind
        return self.slip if name == self.target else ""

    def normal(self, name, mean, variance):
        slip, noise = self._slip(name, "normal"), self.rng.standard_normal(np.shape(mean))
        sd = variance if slip == "variance for sd" else np.sqrt(variance)
        if slip == "shared noise":
            noise = np.full_like(noise, noise.flat[0])
        elif slip == "mean shifted":
            noise = noise + 0.4
        elif slip == "sd too small":
            noise = 0.7 * noise
        elif slip == "rare branch" and self.rng.random() < 0.02:
            noise = noise + 8
        return mean + sd * noise

    def mvnormal(self, name, mean, cov):
        slip, noise = self._slip(name, "mvnormal"), self.rng.standard_normal(len(mean))
        root = np.linalg.cholesky(cov)
        if slip == "Cholesky factor transposed":
            root = root.T
        elif slip == "elements drawn separately":
            root = np.diag(np.sqrt(np.diag(cov)))
        return mean + root @ (noise + 0.4 * (slip == "mean shifted"))

    def gamma(self, name, shape, rate):
        slip = self._slip(name, "gamma")
        draw = self.rng.gamma(shape + (slip == "shape too large"), size=np.shape(rate))
        if slip == "rate for scale":
            return draw * rate
        return draw / (2 * rate if slip == "half forgotten" else rate)

    def beta(self, name, a, b):
        slip = self._slip(name, "beta")
        a, b = (b, a) if slip == "counts swapped" else (a + (slip == "one success too many"), b)
        return self.rng.beta(a, b)

    def labels(self, name, logs):
        power = 0.5 if self._slip(name, "labels") else 1
        return (power * logs + self.rng.gumbel(size=logs.shape)).argmax(axis=1)

    def metropolis(self, name, value, logp, stride):
        power = {"": 1, "ratio tempered": 0.5, "ratio inverted": -1}[self._slip(name, "metropolis")]
        new = value + stride * self.rng.standard_normal(np.shape(value))
        return new if np.log(self.rng.random()) < power * (logp(new) - logp(value)) else value
