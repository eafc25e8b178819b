"""What is normal in each context, the sounds that the user has accepted, and their file."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.model_file import ModelFile, open_model
from seq_nodes.novelty.events import MAX_ACCEPTED, AcceptedSound
from seq_nodes.novelty.frontend.features import SPECTRUM
from seq_nodes.novelty.listening.protocols import Normal
from seq_nodes.novelty.migration import MIGRATIONS
from seq_nodes.novelty.presets import DEFAULT, PRESETS, Preset
from seq_nodes.novelty.scoring.signatures import SIGNATURE_SIZE
from seq_nodes.streams import Array

_ACCEPTED_VALUES = {
    "number": int,
    "context": str,
    "onset_ns": int,
    "duration_s": float,
    "level_db": float,
    "peak_hz": float,
    "loudest_db": float,
}


@dataclass(frozen=True)
class NoveltyModel:
    """What normal sound is like at one site. The default context's name is empty."""

    preset: Preset = DEFAULT
    contexts: Mapping[str, Normal] = field(default_factory=dict)
    accepted: tuple[AcceptedSound, ...] = ()

    @classmethod
    def load(cls, path: Path | str) -> "NoveltyModel":
        with open_model(path, "novelty", MIGRATIONS) as file:
            preset = PRESETS[file.header["preset"]]
            contexts = {
                str(entry["name"]): preset.load(dict(entry["values"]), _group(file, f"context{n}"))
                for n, entry in enumerate(file.header["contexts"])
            }
            accepted = (
                _accepted_sound(values, _group(file, f"accepted{n}"))
                for n, values in enumerate(file.header["accepted"])
            )
            return cls(preset, contexts, tuple(accepted))

    def save(self, path: Path | str) -> None:
        """Contexts are stored by their position, so that no name becomes part of a path."""
        header: dict[str, Any] = {"preset": self.preset.name, "contexts": [], "accepted": []}
        arrays: dict[str, Array] = {}
        for n, (name, normal) in enumerate(self.contexts.items()):
            values, own = normal.stored()
            header["contexts"].append({"name": name, "values": values})
            arrays |= {f"context{n}/{key}": array for key, array in own.items()}
        for n, sound in enumerate(self.accepted):
            values = {key: getattr(sound, key) for key in _ACCEPTED_VALUES}
            named = {} if sound.name is None else {"name": sound.name}
            header["accepted"].append(values | named)
            arrays[f"accepted{n}/signatures"] = sound.signatures
            if sound.floor is not None:
                arrays[f"accepted{n}/floor"] = sound.floor
        ModelFile("novelty", header, arrays).save(path)

    def with_context(self, name: str, normal: Normal) -> "NoveltyModel":
        return replace(self, contexts={**self.contexts, name: normal})

    def with_accepted(self, sound: AcceptedSound) -> "NoveltyModel":
        """The sound is the last of `accepted`. It keeps its number if that is free."""
        if len(self.accepted) >= MAX_ACCEPTED:
            raise InputError(
                f"a model holds {MAX_ACCEPTED} accepted sounds at most; undo one first"
            )
        number = max(sound.number, 1, *(each.number + 1 for each in self.accepted))
        return replace(self, accepted=(*self.accepted, replace(sound, number=number)))

    def without_accepted(self, number: int) -> "NoveltyModel":
        kept = tuple(sound for sound in self.accepted if sound.number != number)
        if len(kept) == len(self.accepted):
            numbers = ", ".join(str(sound.number) for sound in kept) or "none"
            raise InputError(f"there is no accepted sound {number}; the model has {numbers}")
        return replace(self, accepted=kept)

    def find(self, sound: AcceptedSound) -> AcceptedSound | None:
        """The accepted sound that is a copy of this one."""
        return next((each for each in self.accepted if each.identity == sound.identity), None)

    def changed_contexts(self, earlier: "NoveltyModel") -> set[str]:
        """The names of the contexts that `earlier` lacks, or has otherwise."""
        others = earlier.contexts
        return {name for name, each in self.contexts.items() if not _same(each, others.get(name))}

    def merged(self, base: "NoveltyModel", other: "NoveltyModel") -> "NoveltyModel":
        """Both this and `other` were made from `base`. Return a model with the changes of both.

        A context that both have changed is taken from this one.
        """
        if other.preset != self.preset:
            raise InputError(f"it has been replaced by a model of the {other.preset.name} preset")
        theirs = other.changed_contexts(base)
        contexts = {
            n: each if n in theirs else base.contexts[n] for n, each in other.contexts.items()
        }
        contexts |= {name: self.contexts[name] for name in self.changed_contexts(base)}
        kept = tuple(sound for sound in other.accepted if self.find(sound) or not base.find(sound))
        model = NoveltyModel(self.preset, contexts, kept)
        for sound in self.accepted:
            if not (base.find(sound) or other.find(sound)):
                model = model.with_accepted(sound)
        return model

    def summary(self) -> str:
        normals = self.contexts.values()
        text = (
            f"{self.preset.name} preset, "
            f"trained on {sum(each.trained_s for each in normals):.0f} s of audio, "
            f"calibrated on {sum(each.calibrated_s for each in normals):.0f} s"
        )
        if any(self.contexts):
            text += f", in contexts {', '.join(map(repr, self.contexts))}"
        return text + (f", {len(self.accepted)} accepted" if self.accepted else "")


def _same(normal: Normal, other: Normal | None) -> bool:
    if other is None or other is normal:
        return other is normal
    (values, arrays), (other_values, other_arrays) = normal.stored(), other.stored()
    same_arrays = (np.array_equal(a, other_arrays.get(name, ())) for name, a in arrays.items())
    return values == other_values and all(same_arrays)


def _group(file: ModelFile, name: str) -> dict[str, Array]:
    return {key: a.astype(np.float32, casting="equiv") for key, a in file.group(name).items()}


def _accepted_sound(values: dict[str, Any], arrays: dict[str, Array]) -> AcceptedSound:
    signatures, floor = arrays["signatures"], arrays.get("floor")
    if signatures.shape[1:] != (SIGNATURE_SIZE,) or not len(signatures):
        raise ValueError("signatures of another shape")
    if floor is not None and (floor.shape != (SPECTRUM.size,) or floor.min() <= 0):
        raise ValueError("an impossible floor")
    typed = {key: kind(values[key]) for key, kind in _ACCEPTED_VALUES.items()}
    name = str(values["name"]) if "name" in values else None
    return AcceptedSound(**typed, signatures=signatures, floor=floor, name=name)
