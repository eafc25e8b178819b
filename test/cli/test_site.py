"""`track --events` and `report`, from files and bags to the table and the page."""

import csv
import html
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import soundfile
from recordings import messages as m

from seq_nodes.activity import Zones
from seq_nodes.cli.main import main
from seq_nodes.evaluation.site.plan import Plan
from seq_nodes.evaluation.site.summary import MAX_LISTED
from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.simulation.falls import Descent, walk_and_descend
from seq_nodes.simulation.lidar.walk import DEMO_SENSOR, scans_with_truth
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.streams import NS
from seq_nodes.tracker import TRACK_DTYPE

NAME = '=<script>alert("$x")</script>'
T = np.arange(120) / 10
JOINTS = walk_and_descend(T, np.array([1, 5 + 0j]), Descent(np.pi / 2), lying_s=3)


@pytest.fixture(autouse=True)
def site(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("walk.npz", t=T, joints=np.stack([JOINTS, np.add(JOINTS, (0, 10, 0))], axis=1))
    Path("zones.yaml").write_text(
        "zones:\n"
        "  door: {line: [[2, -1], [2, 1]]}\n"
        f"  '{NAME}': {{area: [[4, -2], [6, -2], [6, 2], [4, 2]]}}\n"
        "  mirror: {area: [[0, 8], [7, 8], [7, 13], [0, 13]], ignore: true}\n"
    )


def table(name):
    with open(name, newline="") as file:
        return list(csv.DictReader(file))


def report(*words):
    """Returns the page, and the text that it shows."""
    main(["report", *words, "--zones", "zones.yaml", "--out", "site.html"])
    page = Path("site.html").read_text()
    text = re.sub(r"<style>.*</style>|<svg.*?</svg>|<[^>]*>", " ", page, flags=re.S)
    return page, " ".join(html.unescape(text).split())


def test_track_writes_events_and_postures_and_leaves_out_an_ignored_area():
    words = "walk.npz --zones zones.yaml --events events.csv --out boxes.csv --paths paths.csv"
    main(["track", *words.split(), "--down-s", "2"])
    events, boxes = table("events.csv"), table("boxes.csv")
    assert ",".join(events[0]) == "t,id,event,zone,x,y"
    assert [(row["event"], row["zone"]) for row in events] == [
        ("cross_right", "door"),
        *((name, f"'{NAME}") for name in ("enter", "fall", "down", "up")),
    ]
    assert {row["id"] for row in events + boxes + table("paths.csv")} == {events[0]["id"]}
    postures = {row["t"]: row["posture"] for row in boxes}
    assert (postures["2.0"], postures["7.0"], postures["11.9"]) == ("upright", "lying", "upright")
    assert float(boxes[20]["heading"]) == pytest.approx(0, abs=0.2)


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("track walk.npz --zones bad.yaml --events new", "bad.yaml, line 2: a line needs"),
        ("report walk.npz --zones bad.yaml --out new", "bad.yaml, line 2: a line needs"),
        ("demo --zones bad.yaml --out new", "bad.yaml, line 2: a line needs"),
        ("track walk.npz --zones absent.yaml --events new", "absent.yaml cannot be read"),
        ("track walk.npz --events bad.yaml", "is no table of events of people"),
        ("track walk.npz", "nothing to write"),
        ("report walk.npz --out bad.yaml", "is no site page"),
        ("report bad.yaml --out new", "has no scans, skeletons or audio"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(line, reason, capsys):
    Path("bad.yaml").write_text(content := "zones:\n  door: {line: [[2, 1]]}\n")
    with pytest.raises(SystemExit) as ended:
        main(line.split())
    assert reason in f"{ended.value} {capsys.readouterr().err}"
    assert (Path("bad.yaml").read_text(), Path("new").exists()) == (content, False)


def test_points_are_counted_and_said_to_show_no_falls(capsys):
    rows = np.c_[T, JOINTS.mean(axis=1)[:, :2]]
    np.savetxt("points.csv", rows, "%.3f", ",", header="t,x,y", comments="")
    main(["track", "points.csv", "--zones", "zones.yaml", "--events", "events.csv"])
    assert [row["event"] for row in table("events.csv")] == ["cross_right", "enter"]
    assert "cannot show a fall" in capsys.readouterr().err
    assert "falls cannot be seen" in report("points.csv")[1]


def test_the_page_lists_the_worst_first_and_its_accept_command_works():
    np.savez("unanswered.npz", t=T[:70], joints=JOINTS[:70])
    soundfile.write("room.flac", sound_scene(8, 1, seed=3)[0], 16_000)
    shutil.copy(DEMO_MODEL, "model.npz")
    inputs = ["walk.npz", "unanswered.npz", "room.flac", "--model", "model.npz"]
    page, text = report(*inputs, "--embed-audio")
    assert re.search(
        r"1\. Someone fell 0:05 into unanswered.npz, at x 5.0 m.* still down when the recording"
        r".* 2\. Someone fell .* got up after \d s\. 3\. Someone entered .* 5\. An unusual sound"
        r".* Plan of the site .* Counts by the hour .* walk.npz hour 01 12 s 1 1 1 0 1 0 ",
        text,
    )
    assert NAME in text
    assert not re.search("<script|https?:|MOTA", page)
    assert (page.count('class="body"'), page.count("<audio controls")) == (4, 1)
    assert "data:audio" not in report(*inputs)[0]

    main(shlex.split(html.unescape(re.search("<code>seq-nodes (.*?)</code>", page)[1])))
    assert "Unusual sounds: 0" in report("room.flac", "--model", "model.npz")[1]


def test_a_bags_page_has_its_dates_walls_gaps_and_faults(monkeypatch):
    def stamp(time_s):
        return m.START_NS + round(time_s * NS)

    def health(time_s, level, message="covered"):
        status = {
            "name": "/lidar",
            "hardware_id": "seq_nodes",
            "level": level,
            "message": message,
        }
        array = m.make(
            "diagnostic_msgs/msg/DiagnosticArray", header=m.header(stamp(time_s)), status=[status]
        )
        return "/diagnostics", stamp(time_s), array

    scans = scans_with_truth(
        JOINTS[:1, None].astype(float), 10, 0, replace(DEMO_SENSOR, step_deg=1)
    )
    x, y, z = next(scans)[0].points.T
    records = [
        ("/skeletons", stamp(t), m.plain_cloud(j[None], stamp(t)))
        for t, j in zip(T[:70], JOINTS, strict=False)
    ]
    records += [health(7, 2), health(9, 2), health(11, 0)]
    records += [health(time_s, 1, "no messages on /points") for time_s in (21, 30)]
    records += [("/points", stamp(t), m.cloud(m.table(x=x, y=y, z=z), stamp(t))) for t in (0, 20)]
    m.write_bag(Path("bag"), sorted(records, key=lambda record: record[1]))
    monkeypatch.setitem(MAX_LISTED, "entry", 0)
    text = report("bag")[1]
    assert re.search(r"Someone fell \d{4}-\d\d-\d\d \d\d:\d\d:\d\d", text)
    assert "Grey is what the Lidar saw" in text
    assert "for 13 s: /skeletons: no usable data" in text
    assert "for 4 s: /lidar: covered" in text
    assert "for 9 s: /lidar: no messages on /points" in text
    assert "Only the 0 longest stays in a zone are shown, of 1." in text


def test_a_plan_stays_small_however_long_people_walk():
    rng, plan, tracks = np.random.default_rng(0), Plan(), np.zeros(100, TRACK_DTYPE)
    tracks["id"] = np.arange(100)
    for _ in range(300):
        tracks["x"], tracks["y"] = rng.uniform(-50, 50, (2, 100))
        plan.add_people(tracks, 1.0)
    plan.add_walls(rng.uniform(-50, 50, (50_000, 2)) @ (1, 1j))
    drawing = plan.drawing(Zones(), {})
    assert len(str(drawing)) < 320_000
    assert not drawing["all_paths"]


def recorded_bag(*events, skeletons=False):
    """Tracks from 0 to 7 s and from 9.5 to 12 s, and events of time, name and zone."""
    records = []
    for t, joints in zip(T, JOINTS, strict=True):
        at = m.START_NS + round(t * NS)
        box = m.table(id=np.uint32([1]), x=joints[:1, 0], y=joints[:1, 1], posture=np.uint32([1]))
        if not 7 < t < 9.5:
            records.append(("/skeleton_tracker_node/tracks", at, m.cloud(box, at)))
        if skeletons:
            records.append(("/skeletons", at, m.plain_cloud(joints[None], at)))
    for t, name, zone in events:
        at = m.START_NS + t * NS
        values = {"stamp_ns": at, "id": 1, "event": name, "zone": zone, "x": 5.0, "y": 0.0}
        if name == "fall":
            values["joints"] = " ".join(map(str, JOINTS[70].flat))
        records.append(("/skeleton_tracker_node/events", at, m.status(**values)))
    m.write_bag(Path("bag"), records)


def test_the_page_shows_what_the_node_published_if_asked():
    events = [(1, "cross_left", "gate"), (2, "enter", "lift"), (3, "fall", ""), (6, "up", "")]
    recorded_bag(*events, skeletons=True)
    page, text = report("bag", "--recorded")
    assert re.search(r"1\. Someone fell .* got up after 3 s\. 2\. Someone entered “lift”", text)
    assert page.count('class="body"') == 1
    assert re.search(r"lift entries .* gate to L gate to R \S+ \S+ 9 s 1 1 0 1 0 0 1 0 ", text)
    assert re.search(r"Sensor gaps: 1 .* for 2 s: tracker: no usable data", text)
    assert "lift" not in report("bag")[1]


def test_a_fall_after_a_restart_is_not_joined_to_an_earlier_one_of_the_same_id():
    recorded_bag((3, "fall", ""), (10, "fall", ""), (11, "up", ""))
    text = report("bag")[1]
    assert re.search(r"1\. Someone fell .* was restarted.* 2\. Someone fell .* up after 1 s", text)
    assert "holds tracks but not their input" in text


def test_a_fall_of_someone_who_was_lost_and_found_belongs_to_the_same_alarm():
    recorded_bag((1, "lost", ""), (3, "found", ""), (4, "fall", ""), (6, "up", ""))
    assert re.search(r"Fell or lay down: 1 .* got up after 5 s", report("bag")[1])


def test_a_bag_without_the_trackers_events_is_not_taken_for_a_quiet_day():
    recorded_bag()
    assert "falls and zone events may be missing" in report("bag")[1]


def test_someone_who_is_lost_while_down_stays_unanswered_when_the_alarm_is_cleared():
    recorded_bag((3, "fall", ""), (5, "lost", ""), (8, "cleared", ""))
    assert re.search(r"out of sight while down, at \S+ \d\d:\d\d:25, and", report("bag")[1])
