"""The two kinds of model. Each names its parts; `learning.train` has how each is trained."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from seq_nodes.novelty.frontend.features import SPECTRUM, WAVEFORM, Features
from seq_nodes.novelty.listening.default import DefaultNormal
from seq_nodes.novelty.listening.paper import PaperNormal
from seq_nodes.novelty.listening.protocols import Normal
from seq_nodes.streams import Array


@dataclass(frozen=True)
class Preset:
    name: str
    features: Features
    load: Callable[[dict[str, Any], dict[str, Array]], Normal]
    """The reverse of `Normal.stored`."""
    untrained: Callable[[Array, Array], Normal] | None
    """A first model from frames and the means of stretches, if one can do without training."""


DEFAULT = Preset("default", SPECTRUM, DefaultNormal.load, DefaultNormal.of)
PAPER = Preset("paper", WAVEFORM, PaperNormal.load, None)
PRESETS = {preset.name: preset for preset in (DEFAULT, PAPER)}
