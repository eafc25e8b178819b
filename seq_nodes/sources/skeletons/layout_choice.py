"""Finding a source's joint layout from the number of joints and the bodies' proportions."""

from collections import defaultdict, deque
from collections.abc import Callable

import numpy as np

from seq_nodes.errors import InputError, SetupError
from seq_nodes.health import Health
from seq_nodes.sources.skeletons.joint_layouts import LAYOUTS, NATIVE, POINTS, Layout
from seq_nodes.sources.skeletons.proportions import bone_scales, could_be_people, misfit
from seq_nodes.streams import NS, Array

# The misfit is the mean error of the bones' proportions.
# It is near 0.1 for real skeletons, up to 0.4 for noisy ones, and 0.25 to 0.9 for wrong layouts.
_CLEAR_MISFIT = 0.2
_MAX_MISFIT = 0.35
_MAX_EARLY_MISFIT = 0.45  # until enough bodies have been seen
_HUMAN_SCALE = (0.3, 1.8)
_ENOUGH_BODIES = 20  # to confirm a layout
_MAX_BODIES = 60  # this many are stored, and a source is refused only after this many
_MEMORY_NS = 2 * NS
_NAMES = {layout: name for name, layout in reversed(LAYOUTS.items())}
_ALL = list(dict.fromkeys(LAYOUTS.values()))

_Arrange = Callable[[Layout], Array]
"""Returns a message's joints as [person, 13, 3], read in the given layout."""


class LayoutChoice:
    """Chooses the layout of one source. The last axis of the joints begins with x, y and z.

    A layout is kept while messages fit it, so a truncated message is not mistaken for another one.
    It is forgotten after two seconds without a fit, so a publisher may restart with another one.
    """

    def __init__(self, name: str, metres: float = 1.0) -> None:
        self._warning = ""
        self._named = POINTS if name == "points" else LAYOUTS.get(name)
        self.is_named = self._named is not None
        self._metres = metres
        self._current: Layout | None = None
        self._confirmed: Layout | None = None
        self._settled = False
        self._bodies: dict[Layout, deque[Array]] = defaultdict(lambda: deque(maxlen=_MAX_BODIES))
        self._fitted_ns = 0
        self._now_ns = 0

    def health(self) -> Health:
        """Warn while the layout in use fits the bodies badly, but is not ruled out."""
        return Health.warning(self._warning)

    def advance(self, now_ns: int) -> None:
        """Set the time. A layout that has not fitted for a while is forgotten."""
        self._now_ns = now_ns
        if abs(now_ns - self._fitted_ns) > _MEMORY_NS:
            self._current = None
            self._settled = False
            self._bodies.clear()

    def for_skeletons(self, people: Array) -> Layout:
        """Return the layout of [person, joint, axis]."""
        size = people.shape[1]
        fitting = [layout for layout in _ALL if layout.size == size]
        return self._choose(
            fitting, lambda layout: people[:, layout.picks, :3], f"a skeleton has {size} joints"
        )

    def for_numbered(self, people: Array, highest: int, complete: bool) -> Layout:
        """Return the layout of [person, MAX_SIZE, axis], whose highest joint number is `highest`.

        `complete` says that everyone has all the joints up to that number.
        """
        if self._named is None and complete and highest == NATIVE.size - 1:
            return NATIVE
        fitting = [layout for layout in _ALL if layout.size > highest]
        if self._named is None and complete and highest >= NATIVE.size:
            fitting = [layout for layout in fitting if layout.size == highest + 1]
        finding = f"joints are numbered up to {highest}"
        return self._choose(fitting, lambda layout: people[:, layout.picks, :3], finding)

    def for_blocks(self, rows: Array, may_be_people: bool = False) -> Layout:
        """Return the layout of [joint, axis], in which each person's joints follow each other."""
        if self._named is POINTS or not len(rows):
            return self._named or self._current or NATIVE
        points = rows[:, :3]
        fitting = [layout for layout in _ALL if len(rows) % layout.size == 0]

        def arrange(layout: Layout) -> Array:
            return points.reshape(-1, layout.size, 3)[:, layout.picks]

        if may_be_people and self._named is None and self._current in (None, POINTS):
            known = self._current is POINTS
            limit = _CLEAR_MISFIT if known else _MAX_EARLY_MISFIT
            bodies = (_is_human(arrange(layout) * self._metres, limit) for layout in fitting)
            if (known or could_be_people(points * self._metres)) and not any(bodies):
                return self._keep(POINTS)
            self._current = None
        finding = f"{len(rows)} joints do not divide into people"
        if self._current and self._current not in fitting:
            raise _mismatch(finding, self._current)
        return self._choose(fitting, arrange, finding)

    def _choose(self, fitting: list[Layout], arrange: _Arrange, finding: str) -> Layout:
        if not fitting or (self._named and self._named not in fitting):
            raise _mismatch(finding, self._named)
        if self._settled and self._current in fitting:
            return self._keep(self._current)
        self._fitted_ns = self._now_ns
        misfits = {}
        for layout in fitting:
            bodies = self._bodies[layout]
            bodies.extend(bone_scales(arrange(layout)[:_MAX_BODIES]))
            if bodies and (found := misfit(np.array(bodies))) is not None:
                misfits[layout] = found
        layout = (
            self._checked(self._named, misfits) if self._named else self._best(fitting, misfits)
        )
        self._warning = ""
        if self._enough(layout) and layout in misfits:
            if misfits[layout] < _CLEAR_MISFIT:
                self._settled = True
                self._confirmed = layout
            elif layout not in (self._named, self._confirmed):
                self._warning = (
                    f"bodies read as {_NAMES[layout]} are {misfits[layout]:.0%} off a person's"
                    " proportions; check the order of the joints, and name it in joint_layout"
                )
        return self._keep(layout)

    def _checked(self, named: Layout, misfits: dict[Layout, float]) -> Layout:
        """Return the user's layout. Raise SetupError if it fits badly and another fits well."""
        best = min(misfits, key=misfits.__getitem__, default=named)
        clear = misfits.get(best, np.inf) < _CLEAR_MISFIT
        if clear and self._enough(named) and misfits.get(named, 0) > misfits[best] + _CLEAR_MISFIT:
            raise SetupError(
                f"the bodies have human proportions as {_NAMES[best]}, not as {_NAMES[named]};"
                f" set joint_layout to {_NAMES[best]}"
            )
        return named

    def _best(self, fitting: list[Layout], misfits: dict[Layout, float]) -> Layout:
        """Return the layout with the most human proportions. The native one is preferred."""
        best = min(fitting, key=lambda layout: misfits.get(layout, np.inf))
        best_misfit = misfits.get(best, np.inf)
        enough = all(len(self._bodies[layout]) == _MAX_BODIES for layout in fitting)
        if misfits.get(NATIVE, np.inf) < _MAX_MISFIT:
            return best if best_misfit < misfits[NATIVE] - _CLEAR_MISFIT else NATIVE
        if best_misfit < (_MAX_MISFIT if enough else _MAX_EARLY_MISFIT):
            return best
        if self._confirmed in fitting:
            return self._confirmed
        if NATIVE in fitting and not (enough and NATIVE in misfits):
            return NATIVE
        unmeasured = [layout for layout in fitting if layout not in misfits]
        if len(unmeasured) == 1:  # too few joints are in view to rule it out
            return unmeasured[0]
        names = " or ".join(_NAMES[layout] for layout in fitting)
        error = SetupError if misfits and enough else InputError
        raise error(
            f"the joints do not show a person's proportions as {names}; publish them in one of"
            " the known layouts or, if they are, name it in joint_layout"
        )

    def _enough(self, layout: Layout) -> bool:
        return len(self._bodies[layout]) >= _ENOUGH_BODIES

    def _keep(self, layout: Layout) -> Layout:
        self._current = layout
        self._fitted_ns = self._now_ns
        return layout


def sample_indices(count: int) -> Array:
    """Return evenly spaced indices of the bodies to judge, for a file with `count` bodies."""
    return np.linspace(0, count - 1, min(count, _MAX_BODIES)).astype(int)


def _is_human(joints: Array, limit: float) -> bool:
    """Whether the joints have human proportions. The limit is stricter at an odd size."""
    scales = bone_scales(joints)
    found = misfit(scales)
    if found is None:
        return False
    human_sized = _HUMAN_SCALE[0] < np.nanmedian(scales) < _HUMAN_SCALE[1]
    return found < (limit if human_sized else _CLEAR_MISFIT / 2)


def _mismatch(finding: str, layout: Layout | None) -> InputError:
    expected = f" ({layout.size} a person were expected)" if layout else ""
    return InputError(
        f"{finding}{expected}; set joint_layout to one of {', '.join(LAYOUTS)},"
        " or to points for one point a person"
    )
