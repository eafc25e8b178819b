"""The rules by which something learnt online goes into service, and leaves it again."""

import numpy as np

ADOPT_BELOW = 0.98
FALL_BACK_BELOW = 0.98
FALL_BACK_AT_ONCE_BELOW = 0.8
"""These three are a challenger's error, as a share of the error of what is in service."""
FEWEST_CASES = 500
_FADING = 0.85
_TINY_M = 1e-3


class Contest:
    """A challenger against what is in service, on rounds that neither has seen.

    Older rounds count for less.
    """

    def __init__(self) -> None:
        self._sums = np.zeros(3)
        self._last_ratio = 1.0

    def add(self, challenger_m: float, serving_m: float, cases: float) -> None:
        """Count a round, given the mean error of each."""
        self._sums = _FADING * self._sums + cases * np.array([challenger_m, serving_m, 1])
        self._last_ratio = (challenger_m + _TINY_M) / (serving_m + _TINY_M)

    @property
    def adopts(self) -> bool:
        """Whether a new challenger has done clearly better, and still does."""
        return self._ratio < ADOPT_BELOW and self._last_ratio < 1

    @property
    def falls_back(self) -> bool:
        """Whether the challenger, which is what served at first, should come back."""
        return self._ratio < FALL_BACK_BELOW or self._last_ratio < FALL_BACK_AT_ONCE_BELOW

    @property
    def _ratio(self) -> float:
        challenger, serving, cases = self._sums
        return (challenger + _TINY_M) / (serving + _TINY_M) if cases >= FEWEST_CASES else 1.0
