"""CLEAR-MOT and IDF1. motmetrics gets a block of frames at a time, to keep its log small."""

from collections import Counter
from collections.abc import Sequence

import motmetrics
import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from seq_nodes.streams import MAX_PEOPLE, Array

_CURVE_STEPS = 100


class ClearMot:
    """Matches boxes to people within `match_m`, and adds up the outcomes."""

    def __init__(self, match_m: float, success_m: float, has_ids: bool = True) -> None:
        """If the labels have no ids, each frame is matched without regard to the earlier ones."""
        self._has_ids = has_ids
        self.radii_m = np.linspace(0, match_m, _CURVE_STEPS + 1)
        self._match_m = match_m
        self._success_m = success_m
        self._totals: Counter[str] = Counter()
        self._sum_of_squares = 0.0
        self._within = np.zeros(len(self.radii_m))
        self._partners: dict[float, float] = {}
        self._frames_together: Counter[tuple[float, float]] = Counter()

    def add(self, real: Sequence[Array], found: Sequence[Array]) -> tuple[Array, Array]:
        """Score frames of [row, 3] id, x, y, and return each match's frame and error in metres."""
        log = motmetrics.MOTAccumulator()
        # Frames with negative numbers tell the new log the earlier matches. They are not counted.
        known = sorted(self._partners.keys() & set(np.concatenate(real)[:, 0].tolist()))
        for number, person in enumerate(known, -len(known)):
            log.update([person], [self._partners[person]], [[0]], number)
        for number, (people, boxes) in enumerate(zip(real, found, strict=True)):
            squared = ((people[:, None, 1:] - boxes[:, 1:]) ** 2).sum(axis=2)
            squared[squared > self._match_m**2] = np.nan
            ids = people[:, 0] if self._has_ids else number * MAX_PEOPLE + np.arange(len(people))
            log.update(ids, boxes[:, 0], squared, number)

        events = log.events.reset_index()
        events = events[events["FrameId"] >= 0]
        near = events[(events["Type"] == "RAW") & events["D"].notna()]
        matches = events[events["Type"].isin(["MATCH", "SWITCH"])]
        if self._has_ids:
            self._frames_together.update(zip(near["OId"], near["HId"], strict=True))
            self._partners.update(zip(matches["OId"], matches["HId"], strict=True))
        errors = np.sqrt(matches["D"].to_numpy(float))
        self._totals.update(events["Type"].value_counts().to_dict())
        self._totals["success"] += int((errors <= self._success_m).sum())
        self._sum_of_squares += float(errors @ errors)
        self._within += np.searchsorted(np.sort(errors), self.radii_m, "right")
        return matches["FrameId"].to_numpy(int), errors

    @property
    def labelled(self) -> int:
        """How many true positions were scored."""
        return self._totals["MATCH"] + self._totals["SWITCH"] + self._totals["MISS"]

    @property
    def success_curve(self) -> Array:
        """The percentage of true positions with a box within each of `radii_m`."""
        return 100 * self._within / max(self.labelled, 1)

    def measures(self) -> dict[str, float | None]:
        totals = self._totals
        labelled = self.labelled
        matched = labelled - totals["MISS"]
        faults = totals["MISS"] + totals["FP"] + totals["SWITCH"]
        boxes = matched + totals["FP"]
        of_ids = {
            "mota": 100 * (1 - faults / labelled) if labelled else None,
            "idf1": 200 * self._identified() / (labelled + boxes) if labelled else None,
            "switches": totals["SWITCH"],
        }
        return {
            "rmse_cm": 100 * (self._sum_of_squares / matched) ** 0.5 if matched else None,
            "success_rate": 100 * totals["success"] / labelled if labelled else None,
            "f1": 200 * matched / (labelled + boxes) if labelled + boxes else None,
            "precision": 100 * matched / boxes if boxes else None,
            "recall": 100 * matched / labelled if labelled else None,
            **(of_ids if self._has_ids else {}),
            "misses": totals["MISS"],
            "false_boxes": totals["FP"],
        }

    def _identified(self) -> int:
        """Return the most frames that are matched if each person may have one id only.

        motmetrics does this on a dense matrix, which grows with the square of the ids.
        """
        if not self._frames_together:
            return 0
        rows, columns = (
            np.unique(ids, return_inverse=True)[1]
            for ids in zip(*self._frames_together, strict=True)
        )
        people = np.arange(rows.max() + 1)
        # Each person gets an extra column for having no id. The solver allows no weight of zero.
        weights = np.r_[list(self._frames_together.values()), np.zeros(len(people))] + 1
        places = np.r_[rows, people], np.r_[columns, columns.max() + 1 + people]
        graph = coo_matrix((weights, places)).tocsr()
        return int(graph[min_weight_full_bipartite_matching(graph, True)].sum()) - len(people)
