"""People of about equal entropy, and the Gaussian that their accuracies follow."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import optimize, stats

from whenwhere.common.arrays import Floats
from whenwhere.forecast.predictability.curve import BINS_PER_BIT, MIN_STD, AccuracyCurve, entropy_bin
from whenwhere.offline.study.people import Subject

MIN_PEOPLE = 5


@dataclass(frozen=True)
class Bin:
    entropy: float
    """The upper edge."""
    accuracies: Floats
    fano_bound: float
    """The mean of its people's."""

    @cached_property
    def bandwidth(self) -> float:
        """Scott's rule, with a floor for a bin of equal accuracies."""
        return max(float(self.accuracies.std(ddof=1) * len(self.accuracies) ** -0.2), MIN_STD)

    def density(self, accuracy: Floats) -> Floats:
        """The kernel estimate."""
        return np.asarray(np.mean(_normal(accuracy[:, None], self.accuracies, self.bandwidth), axis=1))

    def smoothed_normal(self, accuracy: Floats, mean: float, std: float) -> Floats:
        """What the kernel estimate of a Gaussian looks like: wider by the kernel."""
        return _normal(accuracy, mean, np.hypot(std, self.bandwidth))

    @cached_property
    def grid(self) -> Floats:
        margin = 3 * self.bandwidth
        return np.linspace(self.accuracies.min() - margin, self.accuracies.max() + margin, 200)

    @cached_property
    def gaussian(self) -> tuple[float, float]:
        """Mean and deviation, by least squares against the kernel estimate.

        Fitting a plain Gaussian to it would overstate the deviation, by a quarter in a bin of five.
        """
        guess = [self.accuracies.mean(), max(self.accuracies.std(), MIN_STD)]
        density = self.density(self.grid)
        fit = optimize.least_squares(lambda x: self.smoothed_normal(self.grid, *x) - density, guess)
        return float(fit.x[0]), abs(float(fit.x[1]))

    def ks_test(self, curve: AccuracyCurve) -> tuple[float, float]:
        """The Kolmogorov-Smirnov distance of this bin from a curve, and its p-value."""
        expected = curve.expected(self.entropy)
        result = stats.ks_1samp((self.accuracies - expected["mean"]) / expected["std"], stats.norm.cdf)
        return float(result.statistic), float(result.pvalue)


def _normal(x: Floats, mean: float | Floats, std: float) -> Floats:
    return np.asarray(np.exp(-0.5 * ((x - mean) / std) ** 2) / (std * np.sqrt(2 * np.pi)))


def bin_people(people: Iterable[Subject]) -> list[Bin]:
    """The bins that hold at least `MIN_PEOPLE`, by rising entropy."""
    groups = defaultdict(list)
    for person in people:
        groups[entropy_bin(person.real_entropy)].append(person)
    return [
        Bin(
            number / BINS_PER_BIT,
            np.array([person.accuracy for person in group]),
            float(np.mean([person.fano_bound for person in group])),
        )
        for number, group in sorted(groups.items())
        if len(group) >= MIN_PEOPLE
    ]
