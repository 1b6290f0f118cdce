"""Means and 95% intervals from running sums, so that memory does not grow with the number of deals."""

import math
from typing import NamedTuple

from scipy.special import stdtrit

from cambio_env.engine.state import Array

Interval = tuple[float, float]


def critical_value(samples: float) -> float:
    """Student's t for a 95% interval."""
    return float(stdtrit(samples - 1, 0.975))


def plus_minus(value: float, interval: Interval | None, form: str = "+z.2f") -> str:
    """An interval that reaches further one way than the other is given by its ends."""
    if interval is None:
        return f"{value:{form}}"
    (low, high), unsigned = interval, form.lstrip("+")
    if math.isinf(low) or math.isinf(high):
        return f"{value:{form}} ({f'{low:{form}} or more' if math.isinf(high) else f'{high:{form}} or less'})"
    if math.isclose(high - value, value - low, abs_tol=1e-9):
        return f"{value:{form}} ± {high - value:{unsigned}}"
    return f"{value:{form}} ({low:{form}} to {high:{form}})"


class Sums(NamedTuple):
    """Of independent samples."""

    size: int = 0
    total: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, samples: Array) -> "Sums":
        return cls(len(samples), float(samples.sum()), float((samples * samples).sum()))

    def plus(self, other: "Sums") -> "Sums":
        return Sums(self.size + other.size, self.total + other.total, self.squares + other.squares)

    @property
    def mean(self) -> float:
        return self.total / self.size

    @property
    def standard_error(self) -> float:
        return math.sqrt(max(self.squares / self.size - self.mean**2, 0.0) / (self.size - 1))

    def mean_interval(self) -> Interval:
        """Student's t interval."""
        reach = critical_value(self.size) * self.standard_error
        return self.mean - reach, self.mean + reach

    def rate_interval(self) -> Interval:
        """For samples from 0 to 1: Wilson's interval, at the sample size that would give the variance seen.

        Unlike a t interval, it stays within 0 and 1, and does not shrink to a point when every game is won.
        """
        rate, variance = self.mean, self.standard_error**2
        size = rate * (1 - rate) / variance if variance > 1e-15 else self.size
        weight = critical_value(self.size) ** 2 / size
        middle, reach = rate + weight / 2, math.sqrt(weight * (max(rate * (1 - rate), 0.0) + weight / 4))
        return max(0.0, min(rate, (middle - reach) / (1 + weight))), min(
            1.0, max(rate, (middle + reach) / (1 + weight))
        )


def difference_interval(one: Sums, other: Sums) -> Interval:
    """Welch's interval for the first mean less the second."""
    variance = one.standard_error**2 + other.standard_error**2
    doubt = sum(sums.standard_error**4 / (sums.size - 1) for sums in (one, other))
    reach = critical_value(variance**2 / doubt + 1) * math.sqrt(variance) if doubt else 0.0
    return one.mean - other.mean - reach, one.mean - other.mean + reach
