"""Where other skeleton models keep our 13 joints."""

import re
import unicodedata
from dataclasses import dataclass

from seq_nodes.errors import InputError
from seq_nodes.streams import JOINT_NAMES, NS


@dataclass(frozen=True)
class Layout:
    """A skeleton of `size` joints, of which `picks` are ours, in the order of JOINT_NAMES."""

    size: int
    picks: tuple[int, ...]


_AZURE = (26, 5, 12, 6, 13, 7, 14, 18, 22, 19, 23, 20, 24)
_OPENPOSE = Layout(18, (0, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10))
LAYOUTS = {
    "native13": Layout(13, tuple(range(13))),
    "coco17": Layout(17, (0, *range(5, 17))),
    "openpose18": _OPENPOSE,
    "body25": Layout(25, (0, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11)),
    "azure32": Layout(32, _AZURE),
    "mediapipe33": Layout(33, (0, *range(11, 17), *range(23, 29))),
    "zed18": _OPENPOSE,
    "zed34": Layout(34, _AZURE),
    "zed38": Layout(38, (5, *range(12, 24))),
}
NATIVE = LAYOUTS["native13"]
_BY_SIZE = {layout.size: layout for layout in LAYOUTS.values()}
_MEMORY_NS = 2 * NS

_SPELLINGS = {"head": 0, "nose": 0} | {
    spelling: index
    for index, name in enumerate(JOINT_NAMES[1:], 1)
    for side in (name[0], "left" if name[0] == "l" else "right")
    for spelling in (side + name[2:], name[2:] + side)
}


def joint_index(name: str) -> int | None:
    """Our index for a name such as `l_knee`, `Left Knee` or `KNEE_LEFT`; None for other joints."""
    return _SPELLINGS.get(re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).lower()))


class LayoutChoice:
    """The layout that the user named or, for `auto`, the only one that the joint count allows.

    An inferred layout stands while messages keep fitting it. A cut-off message is therefore not
    mistaken for another layout, and a publisher that restarts with one is followed.
    """

    def __init__(self, name: str) -> None:
        self._named = LAYOUTS.get(name)
        self._inferred: Layout | None = None
        self._fitted_ns = self._now_ns = 0

    def advance(self, now_ns: int) -> None:
        self._now_ns = now_ns
        if abs(now_ns - self._fitted_ns) > _MEMORY_NS:
            self._inferred = None

    def for_skeleton(self, size: int) -> Layout:
        """The layout of one person's `size` joints."""
        layout = self._named or _BY_SIZE.get(size)
        if layout is None or layout.size != size:
            raise _mismatch(f"a skeleton has {size} joints", layout)
        return layout

    def for_blocks(self, count: int) -> Layout:
        """The layout of `count` joints that follow each other person by person."""
        layout = self._named or self._inferred
        if layout is None:
            sizes = [size for size in _BY_SIZE if count % size == 0]
            if count == 0:
                return NATIVE
            layout = _BY_SIZE[sizes[0]] if len(sizes) == 1 or NATIVE.size in sizes else None
        if layout is None or count % layout.size:
            raise _mismatch(f"{count} joints do not divide into people in one way", layout)
        return self._keep(layout)

    def for_indices(self, highest: int, complete: bool) -> Layout:
        """The layout of numbered joints; `complete` if nobody lacks any up to the `highest`."""
        layout = self._named or self._inferred
        if layout is None and highest < NATIVE.size:
            layout = NATIVE
        elif layout is None and complete:
            layout = _BY_SIZE.get(highest + 1)
        if layout is None or highest >= layout.size:
            raise _mismatch(f"joints are numbered up to {highest}", layout)
        return self._keep(layout)

    def _keep(self, layout: Layout) -> Layout:
        self._inferred, self._fitted_ns = layout, self._now_ns
        return layout


def _mismatch(finding: str, layout: Layout | None) -> InputError:
    expected = f" ({layout.size} a person were expected)" if layout else ""
    return InputError(f"{finding}{expected}; set joint_layout to one of {', '.join(LAYOUTS)}")
