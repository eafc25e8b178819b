"""Data augmentation for the VRNN: random gains and spectral colours for normal sound."""

import numpy as np

from seq_nodes.streams import Array

STEADY = 1.5
"""Up to this many times its floor, a band holds background. The rest is foreground."""
OVERALL = (0.35, 0.1, 0.1, 0.05, 0.05)
FOREGROUND = (0.6, 0.4, 0.4, 0.3, 0.3, 0.3)
RIPPLE = 0.35
"""Deviations of the level added to a sequence: as ever finer cosines, and band by band."""


def colourings(deviations: tuple[float, ...], powers: Array, rng: np.random.Generator) -> Array:
    """Smooth random gains for each sequence of `powers` [frame, sequence, band]."""
    _, count, bands = powers.shape
    cosines = np.cos(np.outer(range(len(deviations)), np.linspace(0, np.pi, bands)))
    return np.exp(rng.normal(0, deviations, (count, len(deviations))) @ cosines, dtype=np.float32)


def varied(powers: Array, floor: Array, rng: np.random.Generator) -> Array:
    """Return the powers with random gains and colours. The part over the floor varies most."""
    steady = np.minimum(powers, STEADY * floor)
    ripple = np.exp(rng.normal(0, RIPPLE, powers.shape[1:]), dtype=np.float32)
    foreground = (powers - steady) * (ripple * colourings(FOREGROUND, powers, rng))
    return (steady + foreground) * colourings(OVERALL, powers, rng)
