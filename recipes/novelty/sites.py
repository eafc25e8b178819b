"""Made-up sites, mixed as band powers: a bed of steady sound, and families of normal sounds.

Novel sounds are clips of the classes that a site does not have. Powers are relative, and `db` is
always a ratio of powers.
"""

from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from recipes.novelty.library import Clip, Library, band_powers, bursts_in
from seq_nodes.novelty.frontend.features import RATE_HZ, SPECTRUM
from seq_nodes.simulation.sound_effects import EFFECTS, log_uniform
from seq_nodes.streams import Array

BANDS = SPECTRUM.size
STEADY = (
    "airplane", "crackling_fire", "crickets", "engine", "helicopter", "hiss", "hum", "insects",
    "rain", "sea_waves", "train", "vacuum_cleaner", "washing_machine", "wind",
)  # fmt: skip
"""The classes that beds are made of."""
COMMON = {
    "speech": 18, "chirping_birds": 4, "footsteps": 3, "keyboard_typing": 2, "mouse_click": 2,
    "pouring_water": 2, "can_opening": 2, "clock_tick": 2, "water_drops": 2,
}  # fmt: skip
"""How much likelier than other classes these are to be normal at a site."""
VOICED = ("laughing", "coughing", "breathing", "sneezing")
"""Where people talk, they also make these sounds."""
NOVEL_DB = ((-5, 0), (0, 7), (7, 24))
NOVEL_DB_SHARES = (0.06, 0.6, 0.34)
"""Levels of novel sounds over the site's mean power, and how often each range is drawn."""
STRAY_DB = (-22, -6)
"""Every site also has sounds that come only once, but are too small to report."""
LASTING_SHARE = 0.04
STRUCK_NOVEL, STRUCK_NORMAL = 0.3, 0.08
"""These shares of novel sounds and of normal families are made into bangs, clicks and knocks."""
_COSINES = np.cos(np.outer(range(6), np.linspace(0, np.pi, BANDS))).astype(np.float32)
_COSINES[1:] /= np.sqrt(np.arange(1, 6))[:, None]


class Site(NamedTuple):
    normal: Array
    """[frame, band]"""
    classes: set[str]


class SiteMaker:
    """Draws sites and their novel sounds from one library."""

    def __init__(self, library: Library, rng: np.random.Generator) -> None:
        self._library, self._rng = library, rng
        self._names = sorted(library)
        hiss = band_powers(rng.standard_normal(400 * RATE_HZ, np.float32))[1:-2]
        self._hiss = hiss / hiss.mean(axis=0)
        self._beats = self._hiss.std(axis=0) * rng.standard_normal(hiss.shape, np.float32)

    def site(self, length: int) -> Site:
        """`length` frames of normal sound."""
        rng = self._rng
        normal, classes = self._bed(length)
        echo_s = log_uniform(rng, 0.1, 1.5)
        weights = [COMMON.get(name, 0.3 if name in EFFECTS else 1) for name in self._names]
        foreground = np.zeros_like(normal)
        for _ in range(rng.choice(5, p=(0.12, 0.28, 0.28, 0.2, 0.12))):
            name = self._pick(weights)
            classes.add(name)
            if name == "speech" and rng.random() < 0.7:
                classes.update(VOICED)
                self._add_talk(foreground)
            else:
                self._add_family(foreground, name)
        power = (normal.sum() + foreground.sum()) / length
        for _ in range(rng.poisson(length * SPECTRUM.frame_s * log_uniform(rng, 0.01, 0.4))):
            clip = self._clip(self._pick(weights))
            gain = power * _ratio(rng.uniform(*STRAY_DB))
            _paste(foreground, gain * clip.frames[clip.bursts[0]], int(rng.integers(length)))
        normal = self.mix(normal, self.echo(foreground, echo_s))
        return Site(normal * self.colour(0.5), classes)

    def with_novel_sounds(self, site: Site, start: int) -> tuple[Array, Array]:
        """The site's frames from `start` on with novel sounds in them, and which frames are."""
        rng = self._rng
        frames = site.normal[start:]
        power = site.normal.sum(axis=1)
        usual = np.minimum(power, np.quantile(power, rng.choice([0.995, 1, 1]))).mean()
        added, novel = np.zeros_like(frames), np.zeros(len(frames), bool)
        at = int(rng.integers(-50, 300))
        while at < len(frames):
            sound, span = self.novel_sound(site.classes)
            level_db = rng.uniform(*NOVEL_DB[rng.choice(3, p=NOVEL_DB_SHARES)])
            _paste(added, usual * _ratio(level_db) * sound, at)
            novel[max(at + span.start, 0) : max(at + span.stop, 0)] = True
            at += len(sound) + int(rng.integers(30, 450))
        return self.mix(frames, added), novel

    def novel_sound(self, normal_classes: set[str]) -> tuple[Array, slice]:
        """Frames, and the span of them that is audible, in which their mean power is 1."""
        rng = self._rng
        weights = [
            (name not in normal_classes) * (0.3 if name in STEADY else 3 if name in EFFECTS else 1)
            for name in self._names
        ]
        clip = self._clip(self._pick(weights))
        burst = clip.bursts[rng.integers(len(clip.bursts))]
        sound = clip.frames[burst.start : burst.stop + rng.choice([0, 10])]
        if rng.random() < STRUCK_NOVEL:
            sound = self._struck(sound, log_uniform(rng, 0.6, 14))
        elif rng.random() < LASTING_SHARE and len(sound) > 40:
            sound = np.resize(sound, (rng.integers(300, 1200), BANDS))
        if rng.random() < 0.35:
            sound = self.echo(np.pad(sound, ((0, 30), (0, 0))), log_uniform(rng, 0.2, 1.5))
        sound = sound * self.colour(0.6)
        bursts = bursts_in(sound, shortest=1)
        span = slice(bursts[0].start, bursts[-1].stop)
        return sound / sound[span].sum(axis=1).mean(), span

    def mix(self, a: Array, b: Array) -> Array:
        """Powers add only on average: two waves in one band also beat."""
        total = a + b
        beats = np.sqrt(2 * a * b) * self._run_of(self._beats, len(a))
        return np.maximum(total + beats, total / 5)

    def _bed(self, length: int) -> tuple[Array, set[str]]:
        """Noise, machines, weather or a crowd, with a mean power of about 1."""
        rng = self._rng
        slope = np.exp(-rng.uniform(0, 7) * np.linspace(0, 1, BANDS, dtype=np.float32) ** 0.6)
        shape = slope * self.colour(0.8) * np.exp(rng.normal(0, 0.25, BANDS), dtype=np.float32)
        bed = self._run_of(self._hiss, length) * (shape / shape.sum())
        classes = set()
        for _ in range(rng.choice(3, p=(0.25, 0.5, 0.25))):
            name = "speech" if rng.random() < 0.2 else str(rng.choice(STEADY))
            classes.add(name)
            share = rng.uniform(0.3, 0.97)
            layer = self._texture(name, length) * self.colour(0.7)
            layer *= self._swell(length, log_uniform(rng, 0.03, 0.7))
            bed = self.mix((1 - share) * bed, layer * (share * length / layer.sum()))
        bed *= self._swell(length, log_uniform(rng, 0.02, 0.6))
        if rng.random() < 0.2:  # traffic that comes and goes
            name = str(rng.choice(STEADY))
            classes.add(name)
            passing = self._swell(length, rng.uniform(0.7, 1.6), log_uniform(rng, 100, 600))
            layer = self._texture(name, length) * passing
            bed = self.mix(bed, layer * (log_uniform(rng, 0.3, 8) * length / layer.sum()))
        if rng.random() < 0.2:  # a tap or an appliance that is switched on and off
            name = str(rng.choice(STEADY))
            classes.add(name)
            layer = self._texture(name, length) * self.colour(0.7)
            layer *= log_uniform(rng, 0.3, 20) * length / layer.sum()
            runs = np.cumsum(rng.random(length) < log_uniform(rng, 0.001, 0.006))
            gains = self._state_gains(runs)
            bed = self.mix(bed, layer * gains * (runs % 2 == rng.integers(2))[:, None])
        if rng.random() < 0.15:  # machines that switch between their states
            bed *= self._state_gains(np.cumsum(rng.random(length) < log_uniform(rng, 0.001, 0.01)))
        return bed, classes

    def _state_gains(self, states: Array) -> Array:
        """[frame, band] a level and a colour for each state; the states count up from 0."""
        gains = self._rng.normal(0, self._rng.uniform(0.1, 0.5), (states[-1] + 1, len(_COSINES)))
        return np.exp(gains @ _COSINES, dtype=np.float32)[states]

    def _texture(self, name: str, length: int) -> Array:
        """Overlapping pieces of a few clips, which never repeat exactly."""
        rng = self._rng
        crowd = name == "speech"
        clips = [self._clip(name) for _ in range(20 if crowd else rng.choice([1, 1, 2, 6]))]
        track = np.zeros((length, BANDS), np.float32)
        overlap, at = rng.uniform(3, 8) if crowd else 2, -100
        while at < length:
            frames = clips[rng.integers(len(clips))].frames
            piece = frames[rng.integers(len(frames) // 3 + 1) :]
            _paste(track, piece * np.hanning(len(piece)).astype(np.float32)[:, None], at)
            at += 1 + int(len(piece) / overlap)
        fresh = self._run_of(self._hiss, length)
        if crowd:
            return self.echo(track, rng.uniform(0.4, 2))
        return track * (0.5 + fresh / 2)

    def _add_family(self, track: Array, name: str) -> None:
        """Sounds of one class that come and go, each at its own level and colour."""
        rng = self._rng
        clips = [self._clip(name) for _ in range(rng.choice([1, 3, 8, 30, 30]))]
        gain = self._foreground_gain()
        decay = log_uniform(rng, 0.6, 8) if rng.random() < STRUCK_NORMAL else 0
        colour, variety = self.colour(0.7), rng.uniform(0.1, 0.6)
        spread_db, pause = rng.uniform(1, 6), log_uniform(rng, 10, 700)
        activity = self._swell(len(track), rng.uniform(0, 0.8), log_uniform(rng, 300, 1500))
        at = int(rng.uniform(-100, pause))
        while at < len(track):
            clip = clips[rng.integers(len(clips))]
            burst = clip.bursts[rng.integers(len(clip.bursts))]
            sound = clip.frames[max(burst.start - 5, 0) : burst.stop + 15]
            if decay:
                sound = self._struck(clip.frames[burst], decay)
            busy = activity[max(at, 0)]
            level = gain * _ratio(rng.normal(0, spread_db))
            _paste(track, sound * (level * busy * colour * self.colour(variety)), at)
            at += len(sound) * 2 // 3 + int(rng.exponential(pause / busy.mean()))

    def _add_talk(self, track: Array) -> None:
        """People who take turns, each at the level and colour of their own place."""
        rng = self._rng
        gain, colour = self._foreground_gain(), self.colour(0.7)
        speakers = [
            gain * _ratio(rng.normal(0, 4)) * colour * self.colour(0.6)
            for _ in range(rng.integers(2, 9))
        ]
        pause, turn_share = log_uniform(rng, 15, 300), log_uniform(rng, 0.05, 0.8)
        at, speaker = -100, speakers[0]
        while at < len(track):
            if rng.random() < turn_share:
                speaker = speakers[rng.integers(len(speakers))]
            name = "speech" if rng.random() < 0.9 else VOICED[rng.choice([0, 0, 0, 1, 2, 3])]
            clip = self._clip(name)
            burst = clip.bursts[rng.integers(len(clip.bursts))]
            sound = clip.frames[max(burst.start - 5, 0) : burst.stop + 15]
            _paste(track, sound * (speaker * _ratio(rng.normal(0, 2.5))), at)
            at += len(sound) * 2 // 3 + int(rng.exponential(pause))

    def _foreground_gain(self) -> float:
        rng = self._rng
        return _ratio(rng.uniform(-12, 10) if rng.random() < 0.7 else rng.uniform(10, 28))

    def _struck(self, sound: Array, decay: float) -> Array:
        """One or more strikes of the sound's timbre, which fall by a nat in `decay` frames."""
        rng = self._rng
        power = sound.sum(axis=1)
        loud = sound[power > power.max() / 30]
        age = np.arange(3 + int(6 * decay))
        timbre = loud[(rng.integers(len(loud)) + age) % len(loud)]
        dulling = np.linspace(1, log_uniform(rng, 0.8, 3), BANDS)
        envelope = np.exp(-np.outer(age, dulling) / decay)
        envelope[0] *= rng.random() ** 2
        strike = (timbre / timbre.sum(axis=1, keepdims=True) * envelope).astype(np.float32)
        count = rng.choice([1, 1, 1, 1, 2, 3, 5])
        starts = (np.arange(count) * rng.uniform(4, 15)).astype(int)
        strikes = np.zeros((starts[-1] + len(strike), BANDS), np.float32)
        for start in starts:
            _paste(strikes, strike * _ratio(rng.normal(0, 2)), start)
        return strikes * (len(strikes) / strikes.sum())

    def echo(self, frames: Array, decay_s: float) -> Array:
        """A room in which sound dies by 60 dB in `decay_s`."""
        kept = _ratio(-60 * SPECTRUM.frame_s / decay_s)
        wet = self._rng.uniform(0.1, 0.9)
        tail = lfilter(*np.array([[0, 1 - kept], [1, -kept]], np.float32), frames + 1e-12, axis=0)
        return (1 - wet) * frames + wet * tail * self._run_of(self._hiss, len(frames))

    def _swell(self, length: int, depth: float, frames_apart: float = 0) -> Array:
        """[frame, band] gains that wander in level, and less in colour."""
        apart = frames_apart or log_uniform(self._rng, 40, 800)
        knots = self._rng.normal(0, depth / 2, (int(length / apart) + 2, len(_COSINES)))
        knots[:, 0] *= 2
        before, share = np.divmod(np.arange(length) / apart, 1)
        index = before.astype(int)
        weights = knots[index] + share[:, None] * (knots[index + 1] - knots[index])
        return np.exp(weights.astype(np.float32) @ _COSINES)

    def colour(self, depth: float) -> Array:
        """[band] smooth gains around 1."""
        return np.exp(depth * self._rng.standard_normal(5, np.float32) @ _COSINES[1:])

    def _run_of(self, table: Array, length: int) -> Array:
        start = self._rng.integers(len(table) - length)
        return table[start : start + length]

    def _pick(self, weights: list[float]) -> str:
        total = np.cumsum(weights)
        return self._names[np.searchsorted(total, self._rng.random() * total[-1])]

    def _clip(self, name: str) -> Clip:
        clips = self._library[name]
        return clips[self._rng.integers(len(clips))]


def _ratio(db: float) -> float:
    return float(10 ** (db / 10))


def _paste(track: Array, sound: Array, at: int) -> None:
    part = sound[max(-at, 0) : len(track) - at]
    track[max(at, 0) : max(at, 0) + len(part)] += part
