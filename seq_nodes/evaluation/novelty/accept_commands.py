"""The commands that the pages show for making a sound normal."""

import math
import os
from collections.abc import Sequence

from seq_nodes.evaluation.novelty.detector_output import DetectorOutput
from seq_nodes.evaluation.novelty.event_tables import KILLED, UNFINISHED, Row
from seq_nodes.evaluation.reader import Reader
from seq_nodes.user_text import shell_word

_MAX_EXAMPLES = 3
_AFTER_ONSET_S = 0.05


def accept_hint(reader: Reader, output: DetectorOutput) -> str:
    """Return what the user must know before running the commands."""
    if output.topic:
        earlier = " Events of an earlier release have no command, since it reused their ids."
        return (
            "The node that made this bag must be running; it may have been restarted since. Its log"
            " names the sound that it has accepted, or says why it has not."
        ) + (earlier if any(not event["started_ns"] for event in output.events) else "")
    if not reader.request.novelty_model_path:
        return "MODEL stands for a model of this site, from seq-nodes train novelty."
    return "It changes the model file, and keeps the previous one beside it."


def accept_command(reader: Reader, output: DetectorOutput, events: Sequence[Row]) -> str:
    """Return the command that accepts the sound of these events, which are of one kind."""
    return _node_command(output.topic, events) if output.topic else _verb_command(reader, events)


def _verb_command(reader: Reader, events: Sequence[Row]) -> str:
    """Return a `seq-nodes accept` command that finds these events again.

    It names the events by time, because accepting one kind changes the numbers of the other kinds.
    A time just after the onset tells an event from others that overlap it.
    """
    request = reader.request
    model = request.novelty_model_path
    words = ["seq-nodes", "accept", _path_word(model) if model else "MODEL"]
    words += [_path_word(reader.path), "--at"]
    for event in events[:: math.ceil(len(events) / _MAX_EXAMPLES)]:
        words.append(f"{min(event['onset_s'] + _AFTER_ONSET_S, event['offset_s']):.2f}")
    if reader.audio_topic:
        words.append(f"--topic={shell_word(reader.audio_topic)}")
    for group in (request.detector, request.audio):
        for name, declaration in group.declarations().items():
            if (value := getattr(group, name)) != declaration.default:
                word = _path_word(value) if name == "sound_names_model" else shell_word(value)
                words.append(f"--{name.replace('_', '-')}={word}")
    return " ".join(words)


def _node_command(scores_topic: str, events: Sequence[Row]) -> str:
    """Return a command that tells the node to accept the last complete one of these events."""
    if not events[-1]["started_ns"]:
        return ""
    ended = [event for event in events if event["end_reason"] not in (KILLED, UNFINISHED)]
    topic = shell_word(scores_topic.removesuffix("scores") + "accept")
    message = f"std_msgs/msg/Int64 '{{data: {(ended or events)[-1]['event_id']}}}'"
    # --once sends to the first subscriber that it finds, which may be the recorder alone.
    return f"ros2 topic pub -t 3 {topic} {message}"


def _path_word(path: os.PathLike[str] | str) -> str:
    return shell_word(os.path.abspath(os.path.expanduser(path)))
