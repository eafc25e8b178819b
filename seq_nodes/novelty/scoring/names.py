"""Naming a sound with YAMNet, Google's classifier of the 521 AudioSet classes."""

import zipfile
from pathlib import Path

import numpy as np

from seq_nodes.errors import InputError
from seq_nodes.novelty.clips import loudest_channel
from seq_nodes.novelty.events import SOUND_NAMES, URGENT_NAMES
from seq_nodes.streams import Array

WINDOW_SAMPLES = 15_600
"""YAMNet's input, at 16 kHz."""
PEAK = 0.7
"""Each window is scaled to this peak, so that the microphone's gain makes no difference."""
MIN_SCORE = 0.3
"""The mean score that gives a name. Nine in ten names of the training clips are then right."""
URGENT_SCORE = 0.8
"""The score in a single window that gives an urgent name, whatever the other windows hold."""
_CLASSES = {
    "alarm": "Alarm; Alarm clock; Siren; Civil defense siren; Buzzer; Smoke detector, smoke alarm; "
    "Fire alarm; Car alarm; Reversing beeps; Emergency vehicle; Police car (siren); "
    "Ambulance (siren); Fire engine, fire truck (siren); Beep, bleep; Telephone bell ringing; "
    "Vehicle horn, car horn, honking; Air horn, truck horn",
    "glass": "Glass; Shatter; Breaking; Smash, crash",
    "scream": "Screaming; Shout; Yell; Bellow; Children shouting; Crying, sobbing; "
    "Baby cry, infant cry; Whimper; Wail, moan; Groan",
    "bang": "Door; Slam; Knock; Bang; Thump, thud; Thunk; Explosion; Gunshot, gunfire; "
    "Machine gun; Fusillade; Artillery fire; Cap gun; Fireworks; Firecracker; Burst, pop; Boom; "
    "Hammer; Slap, smack; Whack, thwack; Cupboard open or close",
    "speech": "Speech; Child speech, kid speaking; Conversation; Narration, monologue; Laughter; "
    "Chatter; Hubbub, speech noise, speech babble",
    "dog": "Dog; Bark; Yip; Howl; Bow-wow; Growling; Whimper (dog)",
    "footsteps": "Walk, footsteps; Run; Shuffle",
    "water": "Water; Liquid; Water tap, faucet; Sink (filling or washing); "
    "Bathtub (filling or washing); Toilet flush; Drip; Pour; Trickle, dribble; Gush; "
    "Splash, splatter; Gurgling; Rain; Stream",
    "engine": "Engine; Light engine (high frequency); Medium engine (mid frequency); "
    "Heavy engine (low frequency); Idling; Engine starting; Accelerating, revving, vroom; "
    "Motor vehicle (road); Motorcycle; Truck; Lawn mower; Chainsaw; Aircraft; Helicopter",
}
"""The AudioSet classes of each name."""


class Tagger:
    """A YAMNet file, loaded. Raises InputError if the file or the library is not there."""

    def __init__(self, path: str) -> None:
        try:
            from ai_edge_litert.interpreter import Interpreter
        except ImportError as error:
            raise InputError("sound_names_model needs `pip install ai-edge-litert`") from error
        file = Path(path).expanduser()
        if not file.is_file():
            raise InputError(f"sound_names_model: there is no file {file}")
        try:
            with zipfile.ZipFile(file) as archive:
                labels = archive.read("yamnet_label_list.txt").decode().splitlines()
            classes = (_CLASSES[name].split("; ") for name in SOUND_NAMES)
            self._indices = [[labels.index(label) for label in each] for each in classes]
            self._model = Interpreter(str(file), num_threads=1)
            self._model.allocate_tensors()
        except (zipfile.BadZipFile, KeyError, ValueError, RuntimeError, OSError) as error:
            raise InputError(
                f"sound_names_model: {file} is not MediaPipe's yamnet.tflite, or it is damaged"
            ) from error
        self._input = self._model.get_input_details()[0]["index"]
        self._output = self._model.get_output_details()[0]["index"]

    def scores(self, samples: Array) -> Array:
        """Return [name] the probability that any class of the name is heard.

        `samples` is [frame, channel, sample] for up to one window. A shorter sound is set in
        silence, because the site's own sound around it would be named too.
        """
        wave = loudest_channel(samples.swapaxes(1, 2).reshape(-1, samples.shape[1]))
        window = np.zeros(WINDOW_SAMPLES, np.float32)
        start = (WINDOW_SAMPLES - len(wave)) // 4
        window[start : start + len(wave)] = wave * (PEAK / (np.abs(wave).max() + 1e-12))
        self._model.set_tensor(self._input, window)
        self._model.invoke()
        absent = 1 - self._model.get_tensor(self._output)[0]
        return np.array([1 - absent[indices].prod() for indices in self._indices])


def name_of(scores: Array, lengths: Array | None = None) -> str:
    """Return the name for the [window, name] scores of one sound, or "" if no name is likely."""
    urgent = scores[:, : len(URGENT_NAMES)].max(axis=0)
    if urgent.max() > URGENT_SCORE:
        return URGENT_NAMES[urgent.argmax()]
    means = np.average(scores, axis=0, weights=lengths)
    return SOUND_NAMES[means.argmax()] if means.max() > MIN_SCORE else ""
