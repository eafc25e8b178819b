"""Adding a bag's /tf and /tf_static to a transform tree."""

from collections.abc import Iterable, Iterator

from seq_nodes.recordings.bags.reader import Record, Topics
from seq_nodes.sources.transforms import TF_TYPE, WAIT_NS, TransformTree


def with_transforms(bag: Topics, topics: Iterable[str], tree: TransformTree) -> Iterator[Record]:
    """Yield the topics' messages. For each, `tree` holds what a node would have waited for."""
    dynamic = _load_static_and_read_dynamic(bag, tree)
    upcoming = next(dynamic, None)
    for record in bag.messages(topics):
        while upcoming and upcoming[1] <= record[1] + WAIT_NS:
            tree.add(upcoming[2], static=False, arrival_ns=upcoming[1])
            upcoming = next(dynamic, None)
        yield record


def tree_until_motion(bag: Topics, frame_id: str) -> TransformTree:
    """Return the bag's transforms up to the first motion of `frame_id`, or else all of them."""
    tree = TransformTree()
    for _, _, message in _load_static_and_read_dynamic(bag, tree):
        tree.add(message, static=False)
        if tree.moving_in(frame_id):
            break
    return tree


def _load_static_and_read_dynamic(bag: Topics, tree: TransformTree) -> Iterator[Record]:
    topics = [name for name, kind in bag.topics.items() if kind == TF_TYPE]
    static = [name for name in topics if name.endswith("tf_static")]
    for _, _, message in bag.messages(static):
        tree.add(message, static=True)
    return bag.messages(name for name in topics if name not in static)
