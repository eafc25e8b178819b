"""The report as one HTML page, with no script and nothing to fetch."""

import base64
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element, tostring

from seq_nodes import __version__
from seq_nodes.evaluation.novelty.sounds import MAX_LISTED, SoundSection
from seq_nodes.evaluation.report.figures import pictures
from seq_nodes.evaluation.report.section import MEASURES, OURS, Section
from seq_nodes.evaluation.report.summary import about_lines, printable, settings_of
from seq_nodes.evaluation.session import Report

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; media-src data:"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff;
       max-width: 66rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h2 { margin-top: 2.5rem; border-bottom: 2px solid #0b62a4 }
img { width: 100% }
audio { height: 2rem; vertical-align: middle }
figure { margin: 1.5rem 0 }
figcaption, .about, dl, footer { color: #505a68; font-size: 0.9rem }
.about { list-style: none; padding: 0 }
.note { background: #fff6e0; border-left: 4px solid #e69f00; padding: 0.4rem 0.8rem }
th { white-space: nowrap }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; font-size: 0.92rem }
th, td { padding: 0.3rem 0.6rem; text-align: right; border-bottom: 1px solid #d9dee5 }
.measures tbody tr:first-child { font-weight: 600; background: #eaf3fa }
.measures tr > :first-child, .list tr > :nth-child(n + 4) { text-align: left }
dl { display: grid; grid-template-columns: max-content auto; gap: 0 1rem }
dd { margin: 0 }
summary { cursor: pointer; margin: 0.6rem 0 }
footer { margin: 2rem 0 }
"""


def page(report: Report) -> str:
    head = _tag(
        "head",
        _tag("meta", charset="utf-8"),
        _tag("meta", content=_POLICY, **{"http-equiv": "Content-Security-Policy"}),
        _tag("meta", content="width=device-width, initial-scale=1", name="viewport"),
        _tag("title", "seq_nodes evaluation"),
        _tag("style", _STYLE),
    )
    settings = [(name, str(value)) for name, value in settings_of(report).items()]
    body = _tag(
        "body",
        _tag("h1", "seq_nodes evaluation"),
        *_notes(report.notes),
        *(_tag("section", *_section(section)) for section in report.sections),
        _tag(
            "footer", _glossary("Settings of this evaluation", settings), f"seq_nodes {__version__}"
        ),
    )
    return "<!doctype html>\n" + tostring(_tag("html", head, body, lang="en"), "unicode", "html")


def _section(section: Section) -> Iterator[Element]:
    yield _tag("h2", section.title)
    yield _tag("ul", *(_tag("li", line) for line in about_lines(section)), class_="about")
    yield from _notes(section.notes)
    yield _table(section.cells(), "measures")
    yield _glossary("What the measures mean", [MEASURES[name] for name in section.methods[OURS]])
    for png, caption in pictures(section):
        image = _tag("img", src=_data("image/png", png), alt=caption)
        yield _tag("figure", image, _tag("figcaption", caption))
    if isinstance(section, SoundSection):
        yield from _sound_lists(section)


def _sound_lists(section: SoundSection) -> Iterator[Element]:
    events, labelled = section.tables["events"], "labels" in section.tables
    if events:
        yield _tag("h3", "Events" + f": the {MAX_LISTED} most novel" * (len(events) > MAX_LISTED))
        rows: list[list[Any]] = [["Onset, s", "Offset, s", "Least log-probability", "Ended by"]]
        rows[0] += ["Label"] * labelled + ["Sound"] * bool(section.clips)
        for number in section.listed:
            event = events[number]
            row = [*_times(event), f"{event['min_log_prob']:.1f}", event["end_reason"]]
            if labelled:
                row.append(", ".join(n or "unnamed" for n in event["labels"]) or "none (false)")
            if clip := section.clips.get(number):
                row.append(_tag("audio", controls="", src=_data("audio/flac", clip)))
            rows.append(row)
        yield _table(rows, "list")
        if section.spectrogram and not section.clips:
            yield _tag("p", "The page holds no audio; --embed-audio adds it.", class_="about")
    if missed := [label for label in section.tables.get("labels", ()) if not label["found"]]:
        yield _tag("h3", "Missed sounds" + f": the first {MAX_LISTED}" * (len(missed) > MAX_LISTED))
        rows = [
            [*_times(label), f"{label['offset_s'] - label['onset_s']:.2f}", label["name"]]
            for label in missed[:MAX_LISTED]
        ]
        yield _table([["Onset, s", "Offset, s", "Length, s", "Label"], *rows], "list")


def _times(span: dict[str, Any]) -> list[Any]:
    return [f"{span['onset_s']:.2f}", f"{span['offset_s']:.2f}"]


def _notes(notes: Iterable[str]) -> list[Element]:
    return [_tag("p", note, class_="note") for note in notes]


def _table(rows: list[list[Any]], kind: str) -> Element:
    head = _tag("thead", _tag("tr", *(_tag("th", cell, scope="col") for cell in rows[0])))
    body = _tag("tbody", *(_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows[1:]))
    return _tag("div", _tag("table", head, body, class_=kind), class_="wide")


def _glossary(title: str, pairs: Iterable[tuple[str, str]]) -> Element:
    terms = [tag for term, text in pairs for tag in (_tag("dt", term), _tag("dd", text))]
    return _tag("details", _tag("summary", title), _tag("dl", *terms))


def _data(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def _tag(tag: str, /, *children: Element | str, **attributes: str) -> Element:
    """Text becomes a text node, which the serializer escapes."""
    element = Element(tag, {name.rstrip("_"): value for name, value in attributes.items()})
    element.text = "".join(child for child in children if isinstance(child, str))
    element.text = element.text if tag == "style" else printable(element.text)
    element.extend([child for child in children if not isinstance(child, str)])
    return element
