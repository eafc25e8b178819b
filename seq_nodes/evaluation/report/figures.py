"""The pictures of the evaluation page. They hold no user's text, which matplotlib would parse."""

import io
import itertools
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from seq_nodes.evaluation.novelty.detector_output import SERIES
from seq_nodes.evaluation.novelty.sounds import SoundSection
from seq_nodes.evaluation.novelty.spectra import band_of
from seq_nodes.evaluation.report.downsample import Timeline
from seq_nodes.evaluation.report.section import MAX_LISTED, MEASURES, OURS, Section
from seq_nodes.evaluation.tracking.people import PeopleSection
from seq_nodes.evaluation.tracking.true_paths import TruePaths, split_by_id
from seq_nodes.streams import Array

_WIDTH_IN = 10
_DPI = 130
_COLOURS = ("#0b62a4", "#e69f00", "#009e73", "#cc79a7")  # distinct also for the colour-blind
_TRUTH = "#8a8a8a"
_ALARM = "#d1322b"
_TIME = "time from the start, s"


class Picture(NamedTuple):
    png: bytes
    caption: str


def pictures(section: Section) -> Iterator[Picture]:
    if isinstance(section, PeopleSection):
        yield _from_above(section)
        yield _people_over_time(section)
    elif isinstance(section, SoundSection):
        yield _sound_over_time(section)
        if placed := [row for row in section.tables["events"] if None not in (row["x"], row["y"])]:
            yield _event_places(placed)
        if section.tables.get("sensitivity"):
            yield _sensitivity(section)


def _from_above(section: PeopleSection) -> Picture:
    ours = section.scores[OURS]
    figure, (floor, *rest) = _panels(5, 1, 2 if ours.mot else 1)
    paths = [rows[:, 2:] for rows in split_by_id(ours.paths.rows)]
    if ours.truth:
        _draw_truth(floor, ours.truth, ours.true_paths.rows)
    colours = colormaps["tab10"](np.arange(len(paths)) % 10)
    floor.add_collection(LineCollection(paths, colors=colours, linewidths=1))
    floor.scatter(*np.array([path[0] for path in paths]).reshape(-1, 2).T, s=12, c=colours)
    floor.set(title="Paths from above", xlabel="x, m", ylabel="y, m")
    floor.set_aspect("equal", "datalim")
    floor.autoscale()
    caption = "Each id has a colour and starts at a dot."
    for axes in rest:
        for name, score, style in _styled(section.scores):
            axes.plot(100 * score.mot.radii_m, score.mot.success_curve, label=name, **style)
        axes.set(title="Success rate", xlabel="distance allowed, cm", ylabel="%", ylim=(0, 101))
        axes.legend(loc="lower right")
        caption += " The truth is grey. A missed person fails at every distance."
    if ours.truth and len(ours.truth.ignored):
        caption += " Dashed circles are the ignored areas."
    return _picture(figure, caption)


def _draw_truth(floor: Any, truth: TruePaths, rows: Array) -> None:
    if truth.has_ids:
        paths = [each[:, 2:] for each in split_by_id(rows)]
        floor.add_collection(LineCollection(paths, colors=_TRUTH, linewidths=3, alpha=0.4))
    else:
        floor.scatter(*rows[:, 2:].T, s=9, color=_TRUTH, alpha=0.4, linewidths=0)
    for x, y, radius in truth.ignored:
        floor.add_patch(Circle((x, y), radius, fill=False, color=_TRUTH, ls="--"))


def _people_over_time(section: PeopleSection) -> Picture:
    ours = section.scores[OURS]
    figure, (*rest, counts) = _panels(4.5 if ours.mot else 2.4, 2 if ours.mot else 1, 1)
    for errors in rest:
        for name, score, style in _styled(section.scores):
            times, metres = _line(score.errors)
            errors.plot(times, 100 * metres, label=name, **style)
        errors.set(title="Error over time", ylabel="cm", ylim=(0, None))
        counts.plot(*_line(ours.true_counts), color=_TRUTH, lw=4, alpha=0.5, label="truth")
    counts.plot(*_line(ours.counts), color=_COLOURS[0], label=OURS)
    counts.set(title="People over time", xlabel=_TIME, ylabel="people")
    counts.set_ylim(0)
    counts.locator_params("y", integer=True)
    return _picture(figure, f"Means over {ours.counts.step_s:g} s.")


def _sound_over_time(section: SoundSection) -> Picture:
    known: Any = np.isfinite(section.trace.least).any(axis=0)
    panels: list[tuple[float, Callable[[Any], None]]] = []
    caption = f"Each point stands for {section.trace.step_s:g} s."
    if section.spectrogram:
        panels.append((2.6, partial(_spectrogram, power=section.spectrogram)))
    if known[SERIES.index("log_prob")]:
        panels.append((2.0, partial(_log_probability, trace=section.trace)))
        caption += " The log-probability is the least in that time."
    if known[SERIES.index("drift")]:
        panels.append((1.1, partial(_drift, trace=section.trace)))
        caption += " Drift is how far the steady sound is from that of training."
    panels.append((0.3 + 0.25 * len(section.spans), partial(_lanes, spans_by_name=section.spans)))
    heights = [height for height, _ in panels]
    figure, all_axes = _panels(sum(heights) + 0.3 * len(heights), len(heights), 1, heights)
    for (_, draw), axes in zip(panels, all_axes, strict=True):
        draw(axes)
    all_axes[-1].set(xlabel=_TIME, xlim=(0, section.about["duration_s"]))
    return _picture(figure, caption)


def _event_places(events: list[dict[str, Any]]) -> Picture:
    frame_id = events[-1]["frame_id"]
    rows = np.array([(e["kind"], e["x"], e["y"]) for e in events if e["frame_id"] == frame_id])
    figure, (floor,) = _panels(4, 1, 1)
    floor.scatter(*rows[:, 1:].T, c=colormaps["tab10"](rows[:, 0].astype(int) % 10))
    for kind, x, y in rows[-MAX_LISTED:]:
        floor.annotate(f"{kind:.0f}", (x, y), (4, 4), textcoords="offset points")
    floor.set(title="Events from above", xlabel="x, m", ylabel="y, m")
    floor.set_aspect("equal", "datalim")
    return _picture(figure, f"Where the microphone was in {frame_id}, with each event's kind.")


def _log_probability(axes: Any, trace: Timeline) -> None:
    times, least = _line(trace, trace.least[:, : SERIES.index("drift")])
    log_prob, threshold = least.T
    axes.plot(times, log_prob, color=_COLOURS[0], lw=0.8, label="log-probability")
    axes.plot(times, threshold, color=_ALARM, lw=1, ls="--", label="threshold")
    # Loud sounds score far below the threshold, near which the detail lies.
    axes.set_yscale("symlog", linthresh=float(np.fmax.reduce(np.abs(threshold), initial=1)))
    axes.set(title="Log-probability (a lower bound) and threshold")


def _drift(axes: Any, trace: Timeline) -> None:
    times, drift = _line(trace, trace.mean[:, [SERIES.index("drift")]])
    axes.plot(times, drift, color=_COLOURS[0], lw=1)
    axes.axhline(1, color=_ALARM, lw=1, ls="--", label="a lasting event")
    axes.set(title="Drift", ylim=(0, 1.15 * np.fmax.reduce(drift.ravel(), initial=1)))


def _lanes(axes: Any, spans_by_name: dict[str, Array]) -> None:
    colours = itertools.cycle(_COLOURS)
    for lane, (name, spans) in enumerate(spans_by_name.items()):
        bars = np.column_stack([spans[:, 0], spans[:, 1] - spans[:, 0]])
        colour = _TRUTH if name == "labels" else next(colours)
        axes.broken_barh(bars, (lane - 0.35, 0.7), color=colour, lw=0.5)
    axes.set_yticks(range(len(spans_by_name)), list(spans_by_name))
    axes.set(title="Events", ylim=(len(spans_by_name) - 0.5, -0.5))


def _spectrogram(axes: Any, power: Timeline) -> None:
    decibels = 10 * np.log10(power.mean.T + 1e-12)
    if decibels.size:
        low, high = np.nanpercentile(decibels, [2, 99.9])
        extent = (0, decibels.shape[1] * power.step_s, 0, len(decibels))
        axes.imshow(
            decibels, "magma", Normalize(low, high), aspect="auto", origin="lower", extent=extent
        )
    ticks_hz = [250, 500, 1000, 2000, 4000]
    axes.set_yticks([band_of(hz) + 0.5 for hz in ticks_hz], ticks_hz)
    axes.set(title="Spectrogram", ylabel="Hz")
    axes.grid(False)


def _sensitivity(section: SoundSection) -> Picture:
    rows = section.tables["sensitivity"]
    name = next(iter(rows[0]))
    shown: list[str] = [
        key for key in ("frame_precision", "frame_recall", "frame_f1") if key in rows[0]
    ]
    figure, (axes,) = _panels(3.2, 1, 1)
    for key, colour in zip(shown or ["events_per_hour"], _COLOURS, strict=False):
        points = np.array([(row[name], row[key]) for row in rows], float)
        axes.plot(
            *points.T, ".-", color=colour, label=MEASURES[key][0] if shown else "events an hour"
        )
    if name == "threshold":
        used = float(np.nanmedian(section.trace.mean[:, 1]))
        axes.set_xscale("symlog", linthresh=max(abs(used), 1))
        caption = "Single frames below each threshold, before they are joined into events."
    else:
        used = section.about[name]
        caption = "The same scores, made into events at each setting."
        axes.set_xscale("log" if name == "false_events_per_hour" else "linear")
    axes.axvline(used, color=_ALARM, lw=1, ls="--", label="as used")
    what = "Precision and recall" if shown else "Events"
    axes.set(title=f"{what} against sensitivity", xlabel=name, ylim=(0, 103 if shown else None))
    return _picture(figure, caption)


def _panels(
    height_in: float, rows: int, columns: int, heights: list[float] | None = None
) -> tuple[Figure, list[Any]]:
    figure = Figure((_WIDTH_IN, height_in), _DPI, layout="constrained")
    grid = {"height_ratios": heights}
    panels = list(
        figure.subplots(rows, columns, sharex="col", squeeze=False, gridspec_kw=grid).flat
    )
    for axes in panels:
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, panels


def _picture(figure: Figure, caption: str) -> Picture:
    """Draw the figure, with titles and legends above the panels, where they hide no line."""
    for axes in figure.axes:
        axes.set_title(axes.get_title(), loc="left")
        axes.set_title("")
        if (count := len(axes.get_legend_handles_labels()[0])) and not axes.get_legend():
            axes.legend(
                loc="lower right", bbox_to_anchor=(1, 1), ncol=count, frameon=False, borderaxespad=0
            )
        for axis in (axes.xaxis, axes.yaxis):
            if axis.get_scale() != "linear":
                axis.set_major_formatter("{x:g}")
    file = io.BytesIO()
    figure.savefig(file, format="png", metadata={"Software": None})
    return Picture(file.getvalue(), caption)


def _styled(methods: dict[str, Any]) -> Iterator[tuple[str, Any, dict[str, Any]]]:
    for place, (name, method) in enumerate(methods.items()):
        emphasis = {"lw": 1.5, "zorder": 3} if name == OURS else {"lw": 0.9}
        yield name, method, {"color": _COLOURS[place % len(_COLOURS)], **emphasis}


def _line(timeline: Timeline, values: Array | None = None) -> tuple[Array, Array]:
    """Return the times and the values, by default the means. Three empty bins break the line."""
    values = timeline.mean if values is None else values
    empty = np.isnan(values[:, 0])
    keep = ~empty | (empty & np.roll(empty, 1) & np.roll(empty, 2))
    return timeline.times_s[keep], values[keep]
