"""The filter after the rule: it hides the sounds that the user has called normal."""

import math
from collections.abc import Collection, Sequence

import numpy as np

from seq_nodes.novelty.events import URGENT_NAMES, AcceptedSound
from seq_nodes.novelty.listening.novel_sound import EXCERPT_S, NovelSound, name_in

COMPARED_EXCERPTS = 4
MIN_SIMILARITY, SIMILARITY_RISE = 0.55, 0.035
"""The cosine similarity of signatures that makes a sound an accepted one. It rises with the
logarithm of the number of accepted sounds, because each is another chance to miss a new sound."""
ONSET_DISCOUNT, ONSET_S = 0.3, 1.44
"""A sound's first signatures are poor. So the similarity needed starts this much lower, and
reaches its full value in this time."""
LOUDER_DB = 10.0
"""A sound that is this much louder than an accepted one is reported."""


def is_normal(
    sound: NovelSound,
    accepted: Sequence[AcceptedSound],
    normal_names: Collection[str],
    ended: bool,
    floor_accepted: bool,
) -> bool:
    """Tell whether the latest part of a sound has a normal name, or is like an accepted sound.

    `floor_accepted` says that the steady sound is that of a lasting accepted sound.
    """
    name = name_in(sound.excerpts[-COMPARED_EXCERPTS:])
    if name in normal_names:
        return True
    if name in URGENT_NAMES:
        accepted = [each for each in accepted if each.name in (name, None)]
    elif normal_names and not ended and sound.excerpted_s < EXCERPT_S:
        return True  # its name is not known yet
    if floor_accepted and any(each.lasting for each in accepted):
        return True
    return bool(accepted) and _resembles(sound, accepted, ended)


def _resembles(sound: NovelSound, accepted: Sequence[AcceptedSound], ended: bool) -> bool:
    excerpts = sound.excerpts[-COMPARED_EXCERPTS:]
    lengths = np.array([each.length_s for each in excerpts])
    signatures = np.array([each.signature for each in excerpts])
    needed = MIN_SIMILARITY + SIMILARITY_RISE * math.log(len(accepted))
    if not ended:
        needed -= ONSET_DISCOUNT * max(0, 1 - sound.excerpted_s / ONSET_S)
    level_known = ended or lengths[-1] >= EXCERPT_S / 2
    return any(
        (signatures @ other.signatures.T).max(axis=1) @ lengths / lengths.sum() > needed
        for other in accepted
        if not level_known or excerpts[-1].level_db < other.loudest_db + LOUDER_DB
    )
