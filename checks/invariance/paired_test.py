"""The test that quantities have the same distribution before and after a step.

The pairs are independent. The mean of each feature is tested, and that of the products of some, two
at a time. Only sums are kept, so memory does not grow with the number of pairs.
"""

from collections.abc import Iterator

import numpy as np
from scipy import special

from checks.core.arrays import Array
from checks.core.evidence import POWER, GoodnessOfFitResult, Panel, Resolution
from checks.invariance.differences import PairedDifference, plainest_first
from checks.invariance.features import Features, Kind, Quantity
from checks.stats.control_variates import ControlVariateTest, Sums

_SHARES = {"location": 0.3, "scale": 0.25, "density": 0.08, "dependence": 0.07, "tail": 0.04}
"""The share of the level for the features of each aspect. The rest is for the products."""
_BINS = 20
_LONG_MOVE = 8
"""A squared move, in conditional variances, beyond which a longer one counts for no more."""
_BLUR = 0.7
"""A residual's score is not quite in conditional sds if they vary. Its sign alone keeps 2 / π."""
_TESTS_KEPT = 6
_SCORES_KEPT = 2_000_000
"""The scores of the first pairs are kept for plots, up to about this many."""


class PairedTest:
    """The sums over all pairs of a start and its end, from which one step is tested."""

    def __init__(self, features: Features) -> None:
        self.features, self.quantities, self.pairs = features, features.quantities, 0
        self._values, self._residuals = map(features.places, (Kind.VALUE, Kind.RESIDUAL))
        places = {self.quantities[i].label: i for i in self._values}
        self._owners = [places[self.quantities[i].label] for i in self._residuals]
        self._singles, self._products = ControlVariateTest(), ControlVariateTest()
        self._strides = np.zeros(len(self._residuals))
        self._kept: list[Array] = []
        self.lost = 0
        """The pairs whose true end is not known, and which were added as unmoved."""

    def add(self, before: Array, after: Array) -> None:
        """Add rows of the quantities. NaN marks a value that cannot be trusted."""
        old, new = self.features.scores(before), self.features.scores(after)
        if self.pairs * len(self.quantities) < _SCORES_KEPT:
            self._kept.append(np.array([old, new], dtype=np.float32))
        old, new = self.features(old), self.features(new)
        self._singles.add(Sums.of(old), Sums.of(new), Sums.of(new - old))
        old, new = old[:, self.features.factors], new[:, self.features.factors]
        changes = Sums.of_product_changes(old, new)
        self._products.add(Sums.of_products(old), Sums.of_products(new), changes)
        with np.errstate(all="ignore"):
            steepness = (before[:, self._residuals] ** 2 + after[:, self._residuals] ** 2) / 2
            strides = (after[:, self._owners] - before[:, self._owners]) ** 2 * steepness
        self._strides += np.minimum(np.nan_to_num(strides), _LONG_MOVE).sum(axis=0)
        self.pairs += len(before)

    @property
    def controls(self) -> int:
        return self._singles.controls.count

    def add_controls(self, exact: Array) -> None:
        """Add rows of the quantities at more exact draws, to which no step is applied."""
        values = self.features(self.features.scores(exact))
        self._singles.controls += Sums.of(values)
        self._products.controls += Sums.of_products(values[:, self.features.factors])

    def elements(self, moved: bool) -> list[Quantity]:
        """Return the elements that the step has moved, or those that vary and never moved."""
        chosen = self._moved if moved else ~self._moved & (self.features.scores.levels > 1)
        return [self.quantities[place] for place in self._values if chosen[place]]

    def fit(self, level: float) -> GoodnessOfFitResult:
        """Return the result of all the tests together, and the resolution that they reached."""
        changes, (singles, products) = self.changes(level), self._shares()
        mobility, moved = self._mobility(), self._moved

        def detectable(shares: Array, mobility: Array, variance: float) -> float:
            """Return the error in a feature of this variance that would show in any element."""
            tested = moved & (shares > 0)
            reach = special.ndtri(POWER) - special.ndtri(level * shares[tested] / 2)
            errors = reach * np.sqrt(variance / self.pairs / mobility[tested].clip(1e-100))
            return float(errors.max(initial=0)) if moved.any() else np.inf

        location, scale = self.features.by_element(singles)
        spread = detectable(scale, mobility[1], 4)  # This is an error in the mean of z².
        return GoodnessOfFitResult(
            chains=1,
            draws=self.pairs,
            level=level,
            p_value=min([1.0, *(change.adjusted for change in changes)]),
            tests_made=int(np.count_nonzero(singles) + np.count_nonzero(products)),
            tests=[change.as_test() for change in changes[:_TESTS_KEPT]],
            resolution=Resolution(
                mean=detectable(location, mobility[0], 2),
                sd=(1 - spread) ** -0.5 - 1 if spread < 1 else np.inf,
            ),
            ess=mobility[0].min() * self.pairs if moved.any() else 0,
        )

    def changes(self, level: float, allowing_for_lost: bool = True) -> list[PairedDifference]:
        """Return the tests, first the plainest of those that reject and then the nearest to it.

        A lost pair may hide a change of about one sd, which would add 1 / √pairs to a statistic.
        """
        singles, products = self._shares()
        slack = allowing_for_lost * self.lost / np.sqrt(self.pairs)
        tests = [*self._single_changes(singles, slack), *self._product_changes(products, slack)]
        return plainest_first(tests, level)

    def difference(self, change: PairedDifference) -> float:
        """Return the summed change, in these pairs, of what another run's test was about."""
        if len(change.places) == 1:
            return float(self._singles.difference[change.places])
        factors = self.features.factors.tolist()
        return float(self._products.difference[*map(factors.index, change.places)])

    def panel(self, change: PairedDifference, title: str) -> Panel:
        """Return the ranks of a test's quantity after the step, among its values before."""
        kept = np.concatenate(self._kept, axis=1).astype(float)
        first = change.features[0]
        if len(change.features) == 1 and first.by_element:
            values = kept[..., first.places]
        else:
            values = np.array([self.features(s)[:, change.places].prod(axis=1) for s in kept])
            values = values[..., None]
        # Ties are broken at random, and in the same way at both ends of a pair.
        values += 1e-9 * np.random.default_rng(0).random(values.shape[1:])
        edges = np.linspace(0, 1, _BINS + 1)
        cuts = np.quantile(values[0], edges[1:-1])
        below = np.array([(values <= cut).mean(axis=-1) for cut in cuts])
        differences = below[:, 1] - below[:, 0]
        error = np.sqrt((differences**2).mean(axis=1) / differences.shape[1])
        return Panel(
            name=title,
            predictive=False,
            discrete=False,
            edges=edges.tolist(),
            heights=(_BINS * np.diff([0, *below[:, 1].mean(axis=1), 1])).tolist(),
            grid=[0.0, 1.0],
            exact=[1.0, 1.0],
            probabilities=edges[1:-1].tolist(),
            ecdf_difference=differences.mean(axis=1).tolist(),
            band=np.maximum(-special.ndtri(0.025 / len(cuts)) * error, 1e-9).tolist(),
        )

    def slowest(self) -> Quantity:
        """Return the element that limits the resolution."""
        location, scale = self._mobility()
        return self.quantities[int(np.minimum(location / 2, scale).argmin())]

    @property
    def _moved(self) -> Array:
        moved = np.zeros(len(self.quantities), dtype=bool)
        moved[self._values] = self._singles.changes.squares[self._values] > 0
        return moved

    def _mobility(self) -> Array:
        """Return 1 − the autocorrelation of each score and of its square, or 1 if it is unmoved.

        If a step leaves invariant a distribution that is ε sd off, it moves the mean of an exact
        draw by ε times this.
        The value's own score is in prior sds, which understates it when the data
        say much. The residual's is in conditional sds, but changes when other variables do, so it
        counts only as far as the element's own moves are long. A label has no residual, so its
        moves are compared with those of an exact draw from its conditional.
        """
        levels = self.features.scores.levels
        own = self.features.by_element(self._singles.changes.squares) / [[2], [4]]
        conditional = _BLUR * np.minimum(
            own[:, self._residuals], [self._strides / 2, self._strides]
        )
        own[:, self._owners] = np.maximum(own[:, self._owners], conditional)
        own /= self.pairs * np.array([quantity.freedom for quantity in self.quantities])
        own[1, levels <= 2] = 1  # A binary variable has only a mean.
        return np.where(self._moved & (levels > 1), np.minimum(own, 1), 1)

    def _shares(self) -> tuple[Array, Array]:
        """Return the share of the level for each feature and product. It is 0 if not tested."""
        features, factors = self.features, self.features.factors
        # The residual of an element that stays put is left out: it would name the wrong variable.
        live = np.ones(len(self.quantities), dtype=bool)
        live[self._residuals] = self._moved[self._owners]
        weights = features.weights(live)
        singles = weights * features.tested * (self._singles.changes.squares > 0)
        for aspect, share in _SHARES.items():
            chosen = features.aspects == aspect
            singles[chosen] *= share / (singles[chosen].sum() or 1)
        products = np.triu(np.outer(weights[factors], weights[factors]), 1)
        products *= self._products.changes.squares > 0
        return singles, products * (1 - sum(_SHARES.values())) / (products.sum() or 1)

    def _single_changes(self, shares: Array, slack: float) -> Iterator[PairedDifference]:
        """Yield the test of each feature. A spread's test also carries the shift of the same."""
        features, statistics = self.features, _towards_zero(self._singles.statistic, slack)
        sizes = self._singles.difference / self.pairs * features.units
        for at in np.flatnonzero(shares).tolist():
            feature, size = features.list[at], sizes[at]
            aspect = feature.aspect
            if aspect == "scale":
                # A shift alone raises the mean square, and on the log scale it alters the sd too.
                centre = features.location_of[at]
                shifted = abs(statistics[centre]) > abs(statistics[at])
                size = np.sqrt(max(0.0, 1 + size - sizes[centre] ** 2)) - 1
                if shifted or sizes[centre] ** 2 > abs(2 * size):
                    feature, aspect, size = features.list[centre], "location", sizes[centre]
            yield PairedDifference((feature,), (at,), aspect, statistics[at], shares[at], size)

    def _product_changes(self, shares: Array, slack: float) -> Iterator[PairedDifference]:
        """Yield the tests of the products that are nearest to rejecting, of thousands."""
        tested = shares > 0
        pairs, shares = self.features.factors[np.argwhere(tested)], shares[tested]
        statistics = _towards_zero(self._products.statistic[tested], slack)
        sizes = self._products.difference[tested] / self.pairs
        for at in np.argsort(special.log_ndtr(-abs(statistics)) - np.log(shares))[:_TESTS_KEPT]:
            places = tuple(pairs[at].tolist())
            factors = tuple(self.features.list[place] for place in places)
            yield PairedDifference(
                factors, places, "dependence", statistics[at], shares[at], sizes[at]
            )


def _towards_zero(statistics: Array, slack: float) -> Array:
    return np.asarray(np.sign(statistics) * np.maximum(abs(statistics) - slack, 0))
