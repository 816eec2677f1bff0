"""A story with a right or a mutated sweep, and the oracle that says how wrong a mutant is."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from generated_steps.draws import SLIPS, Draws
from generated_steps.stories import PRIORS, Story

_RIGHT = ("right", "right, in place", "right, with a diagnostic")
_OF_THE_SWEEP = ("stale", "misspelt", "rare blow-up", "rare NaN", "data ignored")


@dataclass(frozen=True)
class Pair:
    """A sweep, with `slip` planted in the update of `target`."""

    title: str
    story: Story
    slip: str = "right"
    target: str = ""

    @property
    def right(self):
        return self.slip in _RIGHT

    def sweep(self, state, data, rng):
        slip, target = self.slip, self.target
        draws = Draws(rng, target, "" if self.right or slip in _OF_THE_SWEEP else slip)
        y = self.story.y if slip == "data ignored" else data["y"]
        new, stale = state if slip == "right, in place" else dict(state), {}
        if slip == "stale":
            stale = {target: state[target]}
        for name, update in self.story.updates.items():
            new[name] = update(new | stale, y, draws)
        if slip.startswith("rare") and slip in _OF_THE_SWEEP and rng.random() < 0.004:
            new[target] = np.full(np.shape(new[target]), np.nan if "NaN" in slip else 1e12)
        if slip == "misspelt":
            new[f"{target}_"] = new.pop(target)
        return new | {"sweeps": 1} if slip == "right, with a diagnostic" else new

    def chain(self, y, length, rng):
        """Return the states of a chain on these data."""
        state, states = self.story.start(y), []
        for _ in range(length):
            state = state | self.sweep(dict(state), {"y": y}, rng)
            states.append(state)
        return {name: np.array([state[name] for state in states]) for name in self.story.updates}

    def sampler(self, target, *, draws, tune, chains, seed):
        """Run one chain, as `checks.calibrate` asks."""
        chain = self.chain(target.data["y"], tune + draws, np.random.default_rng(seed))
        return {name: values[None, tune:] for name, values in chain.items()}

    @np.errstate(all="ignore")
    def error(self, length=20_000):
        """Return the largest error of the mutant's chain on the story's own data, less its noise.

        It is in a mean (in sds), in an sd (as a share) or in a correlation, after each element is
        mapped to normal scores by a chain of the right sweep.
        """
        if self.slip in _OF_THE_SWEEP[1:4]:
            return np.inf
        rng, errors = np.random.default_rng(0), []
        chains = (pair.chain(self.story.y, length, rng) for pair in (Pair("", self.story), self))
        right, wrong = (np.column_stack(list(chain.values())) for chain in chains)
        continuous = (right % 1).any(axis=0)
        right, wrong = right[:, continuous], wrong[:, continuous]
        for chain in (right, wrong):
            ranks = [np.sort(a).searchsorted(b) for a, b in zip(right.T, chain.T, strict=True)]
            scores = stats.norm.ppf((np.transpose(ranks) + 0.5) / (length + 1))
            errors.append(np.array([_summaries(batch) for batch in np.split(scores, 10)]))
        noise = np.sqrt(sum(batches.var(axis=0, ddof=1) for batches in errors) / 10)
        return float(np.nanmax(abs(errors[1].mean(axis=0) - errors[0].mean(axis=0)) - 3 * noise))


def _summaries(scores):
    correlations = np.atleast_2d(np.corrcoef(scores.T))
    return np.concatenate([scores.mean(axis=0), scores.std(axis=0), correlations.ravel()])


def pair_of(seed: int, stories: Sequence, without: Sequence[str] = ()) -> Pair:
    """Return the pair of a seed. Even seeds are right."""
    rng = np.random.default_rng(seed)
    make, prior = rng.choice(stories), rng.choice(list(PRIORS))
    story = make(rng, prior)
    draws, state = Draws(rng), story.start(story.y)
    for update in story.updates.values():
        update(state, story.y, draws)
    name = str(rng.choice(list(draws.kinds)))
    slips = [*SLIPS[draws.kinds[name]], *_OF_THE_SWEEP] if seed % 2 else _RIGHT
    # These would change nothing.
    idle = ["stale"] * (name == [*story.updates][-1]) + ["shared noise"] * np.isscalar(state[name])
    slip = str(rng.choice([slip for slip in slips if slip not in [*idle, *without]]))
    where = f" ({name})" if seed % 2 else ""
    return Pair(f"{seed}: {make.__name__}, {prior} priors, {slip}{where}", story, slip, name)
