"""Opening the recordings of a request, and choosing the topics to read in each."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

from seq_nodes.errors import InputError
from seq_nodes.evaluation.feedback import Feedback
from seq_nodes.evaluation.settings import Request
from seq_nodes.evaluation.tracking.replay import Step, tracks_in
from seq_nodes.recordings.bags.folders import is_bag
from seq_nodes.recordings.bags.reader import Bag, Topics
from seq_nodes.recordings.bags.recorded import own_topic
from seq_nodes.recordings.bags.topics import candidate_topics, listing
from seq_nodes.recordings.inputs import kinds_in, read_sounds, recordings_in
from seq_nodes.streams import Sound
from seq_nodes.tracker import TrackerModel

MAX_RECORDINGS = 200
OUTPUT_TOPICS = {"people": "tracks", "audio": "scores"}
"""For each kind of input, the last part of the topic on which its node publishes."""
_FORMS = {"people": {"skeletons", "scans"}, "audio": {"audio"}}


class Reader:
    """One open recording, with the request that says how to read it."""

    def __init__(self, recording: Path | Bag, request: Request, feedback: Feedback) -> None:
        self.recording = recording
        self.path = Path(str(recording))
        self.request = request
        self.feedback = feedback
        self.bag = recording if isinstance(recording, Bag) else Topics(str(recording))
        """It has no topics if the recording is a plain file."""
        self.prefix = f"/{request.scoring.namespace}/".replace("//", "/")
        """The start of the names of the chosen robot's topics and nodes."""
        if self.bag.topics and not any(name.startswith(self.prefix) for name in self.bag.topics):
            raise InputError(f"{self.path} has nothing in {self.prefix}; it holds {self.contents}")
        self.audio_topic = request.scoring.audio_topic or self._robots_topic("audio")
        self.people = request.people
        if not self.people.names_topics:
            skeletons = self._robots_topic("skeletons")
            scans = "" if skeletons else self._robots_topic("scans")
            self.people = replace(self.people, skeleton_topic=skeletons, lidar_topic=scans)
        self.forms = kinds_in(recording)
        """Which of `skeletons`, `scans` and `audio` it holds."""
        named = {"people": self.people.names_topics, "audio": self.audio_topic}
        self.inputs = [
            k for k in _FORMS if self.forms & _FORMS[k] or (self.bag.topics and named[k])
        ]
        """Which of `people` and `audio` it holds. A named topic counts, and is checked later."""

    @property
    def contents(self) -> str:
        """The topics, in words for an error message."""
        return listing(self.bag)

    def topic(self, ending: str) -> str:
        """Return the chosen robot's topic with this ending, or an empty text if there is none."""
        return own_topic(self.bag, ending, self.prefix)

    def name_in_labels(self, kind: str) -> Path:
        """Return the name that the recording has in a label file with a column of file names."""
        played = (path for path in self.request.originals if kinds_in(path) & _FORMS[kind])
        return next(played, self.path)

    def tracks(self) -> Iterator[Step]:
        """Run the tracker on the recording."""
        model = self.request.tracker_model or TrackerModel.load()
        return tracks_in(self.recording, model, self.request.tracker, self.people, self.feedback)

    def sounds(self) -> Iterator[Sound]:
        """Read the audio, without its muted parts."""
        return read_sounds(self.recording, self.request.audio, self.audio_topic, self.feedback.warn)

    def _robots_topic(self, form: str) -> str:
        """Return the only topic of this form in the chosen namespace, or an empty text."""
        names = candidate_topics(self.bag, form) if self.prefix != "/" else []
        inside = [name for name in names if name.startswith(self.prefix)]
        return inside[0] if len(inside) == 1 else ""


@contextmanager
def readers_of(
    inputs: Sequence[Path], request: Request, feedback: Feedback, labels: Sequence[Path] = ()
) -> Iterator[list[Reader]]:
    """Open the recordings in and below `inputs`. Files that are among `labels` are left out."""
    paths = [
        path
        for path in dict.fromkeys(recordings_in(inputs, feedback.warn))
        if not any(file.exists() and path.samefile(file) for file in labels)
    ]
    if len(paths) > MAX_RECORDINGS:
        raise InputError(
            f"{len(paths)} recordings are over the limit of {MAX_RECORDINGS} for one report;"
            " give some at a time"
        )
    with ExitStack() as stack:
        opened = [stack.enter_context(Bag(p, feedback.warn)) if is_bag(p) else p for p in paths]
        yield [Reader(recording, request, feedback) for recording in opened]
