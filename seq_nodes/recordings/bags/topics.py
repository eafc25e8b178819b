"""Which topics of a bag hold skeletons, audio, truth or the nodes' own results."""

import itertools
from typing import Any

from seq_nodes.errors import InputError
from seq_nodes.recordings.bags.reader import Bag
from seq_nodes.sources.audio.decoder import AUDIO_TYPES
from seq_nodes.sources.point_cloud import CLOUD_TYPE, cloud_kind
from seq_nodes.sources.skeletons.decoder import SKELETON_TYPES
from seq_nodes.sources.skeletons.joint_layouts import LAYOUTS

_TYPES = {"skeletons": SKELETON_TYPES, "audio": AUDIO_TYPES}
_LOOK_AHEAD = 200
_MIN_AUDIO_VALUES = 64
_MUTE = "/acoustic_novelty_node/mute"
_OWN_MARKERS = ("skeleton_tracker_node/markers", "acoustic_novelty_node/markers")


def candidate_topics(bag: Bag, kind: str) -> list[str]:
    """The topics that hold `skeletons` or `audio`, judged by their types and first messages."""
    typed = [name for name in bag.topics if bag.topics[name] in _TYPES[kind] and bag.counts[name]]
    found = [name for name in typed if _kind_of_topic(bag, name) == kind]
    # audio_capture publishes the same sound twice.
    twins = {name.removesuffix("_stamped") for name in found if name.endswith("_stamped")}
    return sorted(set(found) - twins)


def choose_topic(bag: Bag, kind: str, wanted: str = "") -> str:
    """The topic that the user named, or else the only candidate."""
    name = wanted if wanted in bag.topics else "/" + wanted.lstrip("/")
    if wanted and bag.topics.get(name) in _TYPES[kind] and bag.counts[name]:
        return name
    candidates = candidate_topics(bag, kind)
    if len(candidates) == 1 and not wanted:
        return candidates[0]
    if candidates:
        problem = f"has no {kind} on {wanted}" if wanted else f"has several topics with {kind}"
        raise InputError(f"{bag.path} {problem}; name one of these topics: {', '.join(candidates)}")
    raise InputError(f"{bag.path} has no topic with {kind}; record one. It holds {listing(bag)}")


def listing(bag: Bag) -> str:
    """A bag's topics, in words."""
    held = [f"{name} ({bag.counts[name]} x {bag.topics[name]})" for name in sorted(bag.topics)]
    return ", ".join(held[:20]) + ", ..." * (len(held) > 20) or "no topics"


def mute_topic(bag: Bag, audio_topic: str) -> str | None:
    """The mute topic of the detector that listened to `audio_topic`."""
    mutes = {
        name.removesuffix(_MUTE): name
        for name, kind in bag.topics.items()
        if name.endswith(_MUTE) and kind == "std_msgs/msg/Bool"
    }
    around = [namespace for namespace in mutes if audio_topic.startswith(f"{namespace}/")]
    if not around and len(mutes) == 1 and len(candidate_topics(bag, "audio")) == 1:
        around = list(mutes)
    return mutes[max(around, key=len)] if around else None


def _kind_of_topic(bag: Bag, name: str) -> str | None:
    type_name = bag.topics[name]
    if type_name not in SKELETON_TYPES:
        return "audio"
    if name.endswith(_OWN_MARKERS):
        return None
    if type_name == CLOUD_TYPE:
        for *_, message in itertools.islice(bag.messages([name]), _LOOK_AHEAD * 100):
            if message.fields:
                return cloud_kind(message)
        return None
    if type_name in AUDIO_TYPES:
        return _kind_of_floats(bag, name)
    for *_, message in bag.messages([name]):
        if (holds := _holds_skeletons(message)) is not None:
            return "skeletons" if holds else None
    return None


def _holds_skeletons(message: Any) -> bool | None:
    """None where nobody is in view, which says nothing."""
    if markers := [marker for marker in getattr(message, "markers", ()) if marker.action == 0]:
        return len(markers) >= 13 and all(m.type == 2 and m.id % 100 < 32 for m in markers)
    if poses := getattr(message, "poses", ()):
        return any(len(poses) % layout.size == 0 for layout in LAYOUTS.values())
    if objects := getattr(message, "objects", ()):
        return any(body.skeleton_available for body in objects)
    found = getattr(message, "detections", ())
    if any(len(body.keypoints3d.data) for body in found):
        return True
    return False if any(not body.bbox3d.frame_id for body in found) else None


def _kind_of_floats(bag: Bag, name: str) -> str | None:
    """Audio comes in long runs within full scale; joints come in threes, and in metres."""
    filled = (message for *_, message in bag.messages([name]) if len(message.data))
    messages = list(itertools.islice(filled, _LOOK_AHEAD))
    sizes = {len(message.data) for message in messages}
    if not messages:
        return None
    steps = [width * layout.size for layout in LAYOUTS.values() for width in (3, 4)]
    divides = any(sum(size % step == 0 for size in sizes) >= len(sizes) / 2 for step in steps)
    quiet = sum(bool((abs(message.data) <= 1).all()) for message in messages) > len(messages) / 2
    if max(sizes) >= _MIN_AUDIO_VALUES and quiet:
        return "audio"
    return "skeletons" if divides else None
