"""Choose the elements and values at which a predictive is checked exactly.

Each exact check takes a posterior of its own, so simulation first shows where a claim looks worst.
The values all come from the model, since a wrong claim may be impossible to draw from.
"""

from dataclasses import dataclass

import numpy as np

from checks.core.arrays import Array, Points, rows, take
from checks.numerics.probes import interior
from checks.posterior.log_density import LogDensity
from checks.posterior.replicate import Index, NewTerm
from closed_form.distributions.law import Law

_ELEMENTS = 40
_LEVELS = (0.5, 0.998, 0.002, 0.8)
_BEYOND = np.array([0.002, 0.03, 0.5])
"""How far past the simulated values a tail is tried, as shares of their range."""
_FEW_VALUES = 12
"""A discrete outcome with no more values than this is tried at every one."""
_SCREENED, _WORST = 600, 3
"""Of more values, so many are screened against `_SCORED` posterior draws, and so many tried."""
_SCORED = 1000


@dataclass(frozen=True)
class Screening:
    """A claimed distribution, beside posterior `points` and a new value `simulated` at each."""

    law: Law
    term: NewTerm
    points: Points
    simulated: Array

    @np.errstate(all="ignore")
    def elements(self, rng: np.random.Generator) -> list[Index]:
        """Return the elements to check, the worst fit first. With no CDF, return them all."""
        elements = list(np.ndindex(self.law.batch_shape))
        if len(elements) == 1:
            return elements
        each_alone = self.term.shape == self.simulated.shape[1:] == self.law.batch_shape
        misfit = np.zeros(self.law.batch_shape)
        if each_alone and not isinstance(self.law, LogDensity):
            misfit += self._likelihood_misfit()
        # A discrete CDF can be slow, and frequencies show less than the likelihood does.
        if not (self.law.discrete and misfit.any()):
            try:
                z = np.clip(self.law.normal_scores(self.simulated, rng), -10, 10)
            except NotImplementedError:
                return elements
            misfit += len(z) * (z.mean(axis=0) ** 2 + ((z**2).mean(axis=0) - 1) ** 2 / 2).max(-1)
        return [elements[place] for place in np.argsort(-misfit.ravel())[:_ELEMENTS]]

    def values(self, index: Index, in_full: bool) -> list[Array]:
        """Return values of one element: a central one, and then others out to the extremes.

        With `in_full`, they include the whole numbers whose probabilities look most wrong.
        """
        values = self.of_element(index)
        values = values[interior({"y": values}, ["y"] if self.law.discrete else [])]
        if not len(values):
            return []
        values = values[np.argsort(rows(values)[:, 0])]
        chosen = values[(np.array(_LEVELS) * len(values)).astype(int)]
        if self.law.discrete and values.ndim == 1:
            margin = (
                0 if isinstance(self.law, LogDensity) else 1
            )  # A distribution says what it rules out.
            last = min(values[-1] + margin, values[0] + _SCREENED)
            span = np.arange(values[0] - margin, last + 1)
            if len(span) > _FEW_VALUES and in_full:
                span = self._worst(span, index)
            chosen = np.concatenate([chosen, span[:_FEW_VALUES]])
        return list(chosen[np.sort(np.unique(chosen, axis=0, return_index=True)[1])])

    def tails(self, index: Index) -> list[Array]:
        """Return values of a scalar element beyond all the simulated ones, on both sides."""
        values = self.of_element(index)
        if values.ndim > 1 or not np.isfinite(values).all():
            return []
        steps = _BEYOND * np.ptp(values)
        steps = np.ceil(steps) if self.law.discrete else steps
        return list(np.unique(np.concatenate([values.min() - steps, values.max() + steps])))

    def of_element(self, index: Index) -> Array:
        """Return the simulated values of one element."""
        return np.asarray(np.moveaxis(self.simulated, 0, len(index))[index])

    def with_value(self, index: Index, value: Array) -> Array:
        """Return a whole new observation, with one element set to `value`."""
        new = np.array(self.simulated[0])
        new[index] = value
        return new

    def _likelihood_misfit(self) -> Array:
        """Compare each element's claimed density with its mean likelihood, as a sum of z².

        Where the data are many, this has far less noise than the simulated values have.
        """
        total = np.zeros(self.law.batch_shape)
        for new in np.quantile(self.simulated, [0.05, 0.95], axis=0, method="inverted_cdf"):
            chances = self.term.likelihoods(new, self.points)
            mean = chances.mean(axis=0)
            error = chances.std(axis=0) / np.sqrt(len(chances)) + 1e-6 * mean
            total += np.nan_to_num((self.law.pdf(new) - mean) / error) ** 2
        return total

    @np.errstate(all="ignore")
    def _worst(self, values: Array, index: Index) -> Array:
        """Return the few values at which the claim is furthest from the mean likelihood."""
        points, found = take(self.points, slice(_SCORED)), []
        for value in values:
            new = self.with_value(index, value)
            chances = self.term.likelihood(new, index, points)
            found.append((self.law.logpdf(new)[index], chances.mean(), chances.std()))
        logs, mean, sd = np.transpose(found)
        if isinstance(self.law, LogDensity):
            logs = np.where(mean > 0, logs - logs[mean.argmax()] + np.log(mean.max()), -np.inf)
        misfit = abs(np.exp(logs) - mean) / (sd + 0.01 * mean.max())
        return np.asarray(values[np.argsort(-misfit)[:_WORST]])
