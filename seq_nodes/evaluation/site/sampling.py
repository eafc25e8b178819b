"""Reading a long bag quickly, by decoding only some of its messages."""

import itertools
from collections.abc import Iterable, Iterator

from seq_nodes.evaluation.reader import Reader
from seq_nodes.recordings.bags.reader import Bag, Record, Topics
from seq_nodes.recordings.bags.serialization import TopicType, codec_of
from seq_nodes.recordings.drops import Drops
from seq_nodes.sources.point_cloud import CLOUD_TYPE

_STAMP_SECONDS = slice(4, 8)
"""The bytes of a serialized cloud that hold the whole seconds of its stamp."""


class SampledBag(Topics):
    """Gives the first and the last cloud of each second, so that every gap keeps its length."""

    def __init__(self, reader: Reader) -> None:
        super().__init__(str(reader.path))
        assert isinstance(reader.bag, Bag)
        self._bag, self._feedback = reader.bag, reader.feedback

    def messages(self, topics: Iterable[str]) -> Iterator[Record]:
        (topic,) = topics
        codec, drops = codec_of(TopicType(CLOUD_TYPE, "", "cdr")), Drops(self, self._feedback.warn)
        done = 0
        for _, group in itertools.groupby(self._bag.raw([topic]), lambda r: r[2][_STAMP_SECONDS]):
            records = list(group)
            for _, time_ns, data in records[:1] + records[1:][-1:]:
                with drops:
                    yield topic, time_ns, codec.message(data)
            done += len(records)
            self._feedback.progress(done / self._bag.counts[topic], topic)
        drops.report(usable=drops.count < done)
