"""Right and mutated chains, saved as programs save them.

A mutation acts on the standard normals behind the draws, so its size is known without any test:
each is above the default resolution of 0.25.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import signal

from generated_draws.targets import TARGETS, Target

CHAINS = 4


def shift(z, rng):
    z[..., rng.integers(z.shape[-1])] += rng.choice([-1, 1]) * rng.uniform(0.3, 1)


def stretch(z, rng):
    z[..., rng.integers(z.shape[-1])] *= rng.uniform(1.35, 2) ** rng.choice([-1, 1])


def missed_tail(z, rng):
    """Reflect the draws beyond 1.1 sd, as a wrong bound does, which empties 14% of the mass."""
    column = z[..., rng.integers(z.shape[-1])]
    column[:] = np.where(column > 1.1, 2.2 - column, column)


def copied_element(z, rng):
    first, second = rng.choice(z.shape[-1], 2, replace=False)
    z[..., second] = z[..., first]


def shared_noise(z, rng):
    """Keep the margins, and make the sd of the elements' sum at least 1.4 times too high."""
    share = rng.uniform(1, 3) / (z.shape[-1] - 1)
    z[:] = np.sqrt(1 - share) * z + np.sqrt(share) * rng.normal(size=(*z.shape[:2], 1))


def sum_to_zero(z, rng):
    z[:] = (z - z.mean(axis=-1, keepdims=True)) / np.sqrt(1 - 1 / z.shape[-1])


def wrong_direction(z, rng):
    direction = rng.normal(size=z.shape[-1])
    direction /= np.linalg.norm(direction)
    z += rng.choice([-0.9, 1.0]) * (z @ direction)[..., None] * direction


def rare_blow_up(z, rng):
    """Put one draw in a tail of mass 1e-15, as a rare branch of the code might."""
    z[rng.integers(CHAINS), rng.integers(100, z.shape[1]), rng.integers(z.shape[-1])] = 8


FEWEST_ELEMENTS = {
    shift: 1,
    stretch: 1,
    missed_tail: 1,
    rare_blow_up: 1,
    copied_element: 2,
    sum_to_zero: 2,
    shared_noise: 6,
    wrong_direction: 6,
}


def wide_table(draws, element):
    """Return one row a draw, with the elements counted from 1 and named by `element`."""
    length = next(iter(draws.values())).shape[1]
    columns = {".chain": np.repeat(np.arange(CHAINS) + 1, length)}
    columns[".iteration"] = np.tile(np.arange(length) + 1, CHAINS)
    for name, values in draws.items():
        for index in np.ndindex(values.shape[2:]):
            column = element(name, [str(i + 1) for i in index]) if index else name
            columns[column] = values[:, :, *index].ravel()
    return pd.DataFrame(columns)


def in_brackets(name, index):
    return f"{name}[{','.join(index)}]"


def as_dict(draws, folder):
    return draws


def as_tidy_table(draws, folder):
    return wide_table(draws, in_brackets).melt([".chain", ".iteration"])


def as_csv_of_8_digits(draws, folder):
    table = wide_table(draws, lambda name, index: ".".join([name, *index]))
    table.to_csv(folder / "draws.csv", index=False, float_format="%.8g")
    return folder / "draws.csv"


def as_parquet(draws, folder):
    wide_table(draws, in_brackets).to_parquet(folder / "draws.parquet")
    return folder / "draws.parquet"


FORMS = (as_dict, as_dict, as_tidy_table, as_csv_of_8_digits, as_parquet)


@dataclass(frozen=True)
class Pair:
    target: Target
    mutation: str | None
    """None if the draws are right."""
    draws: object


def pair_of(seed, folder):
    """Return the pair of one seed, which is right if the seed is even. Files go in `folder`."""
    rng = np.random.default_rng(seed)
    target = TARGETS[rng.integers(len(TARGETS))](rng)
    rho = rng.choice([-0.3, 0, 0.5, 0.8])
    length = int(rng.uniform(1000, 2000) * (1 + abs(rho)) / (1 - abs(rho)) ** 0.5)
    noise = rng.normal(size=(CHAINS, length, target.size))
    noise[:, 1:] *= np.sqrt(1 - rho**2)
    z, mutation = signal.lfilter([1], [1, -rho], noise, axis=1), None
    if seed % 2:
        possible = [each for each, fewest in FEWEST_ELEMENTS.items() if target.size >= fewest]
        mutation = possible[rng.integers(len(possible))]
        mutation(z, rng)
    draws = FORMS[rng.integers(len(FORMS))](target.draws(z), folder)
    return Pair(target, mutation and mutation.__name__, draws)
