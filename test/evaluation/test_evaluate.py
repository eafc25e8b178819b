"""The verb, from files and bags to the table, the JSON file and the page."""

import base64
import io
import json
import os
import re
import subprocess
import sys
from importlib.resources import files

import numpy as np
import pytest
import soundfile
from recordings import messages as m

from seq_nodes.cli.main import main
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.simulation.walkers import walking_scene
from seq_nodes.streams import NS

MODEL = files("seq_nodes.simulation") / "sound_scene_model.npz"
T, JOINTS, TRUTH = walking_scene(4, 2, seed=3)
SAMPLES, LABELS = sound_scene(14, events=2, seed=2)
EARLIER = '{\n "seq_nodes": "0.1.0"}'
MARKUP = '<script>alert("$x_$")</script>&amp;\x1b[2J'


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Runs the verb in `tmp_path`, which holds a walk and a room with their labels."""
    monkeypatch.chdir(tmp_path)
    np.savez("walk.npz", t=T, joints=JOINTS)
    np.savetxt("walk.csv", TRUTH, "%.4f,%d,%.4f,%.4f", header="t,id,x,y", comments="")
    soundfile.write("room.wav", SAMPLES, 16000, "FLOAT")
    (tmp_path / "room.txt").write_text("".join(f"{a}\t{b}\t{name}\n" for a, b, name in LABELS))

    def run(*words):
        main(["evaluate", *map(str, words), "--json", "out.json"])
        return json.loads((tmp_path / "out.json").read_text())

    return run


def ours(report, number=0):
    return report["sections"][number]["methods"]["seq_nodes"]


def stamp(time_s):
    return m.START_NS + round(time_s * NS)


def people(namespace="", frame="map"):
    """Skeletons, truth, and recorded boxes that are 5 cm off."""
    for t, joints in zip(T, JOINTS, strict=True):
        _, ids, x, y = TRUTH[TRUTH[:, 0] == t].T
        for topic, message in {
            "skeletons": m.plain_cloud(joints, stamp(t)),
            "truth/people": m.cloud(m.table(id=ids.astype("u4"), x=x, y=y), stamp(t)),
            "skeleton_tracker_node/tracks": m.cloud(
                m.table(x=x + 0.03, y=y - 0.04, id=ids.astype("u4") + 1), stamp(t), frame
            ),
        }.items():
            yield f"{namespace}/{topic}", stamp(t), message


def audio():
    for start in range(0, len(SAMPLES), 8000):
        at = stamp(start / 16000)
        yield "/audio", at, m.audio_cloud(SAMPLES[start : start + 8000], at)


def event(number, phase, onset_s, offset_s, **more):
    times = {"onset_ns": stamp(onset_s), "offset_ns": stamp(offset_s)}
    scores = {"min_log_prob": -90, "mean_log_prob": -80, "threshold": -50}
    more = {"started_ns": 1, **more}
    message = m.status(event_id=number, phase=phase, **times, **scores, end_reason="quiet", **more)
    return "/acoustic_novelty_node/events", stamp(offset_s), message


def recorded_sounds():
    """Ten seconds. The label is 2 to 4 s; events are 3 to 4 s, and from 9 s until the crash."""
    times = np.arange(1000) / 100
    log_prob = np.where((times >= 3) & (times < 4) | (times >= 9), -90, -10).astype("f4")
    rows = m.table(time=m.START_NS / NS + times, log_prob=log_prob, threshold=0 * log_prob - 50)
    for second, some in enumerate(np.split(rows, 10)):
        yield "/acoustic_novelty_node/scores", stamp(second), m.cloud(some, stamp(second))
    yield from (event(1, "onset", 3, 3.1), event(1, "end", 3, 4), event(2, "onset", 9, 9.1))
    yield "/truth/sounds", stamp(2), m.status(onset_ns=stamp(2), offset_ns=stamp(4), label="knock")


def test_files_with_labels_give_the_table_the_json_and_a_self_contained_page(
    evaluate, tmp_path, capsys
):
    (tmp_path / "room.wav").rename(name := tmp_path / "<img src=x>.wav")
    spans = [*(label[:2] for label in LABELS), (0.5, 0.6)]
    (tmp_path / "room.txt").write_text("".join(f"{a}\t{b}\t{MARKUP}\n" for a, b in spans))
    labels = ["--labels", "room.txt", "walk.csv"]
    report = evaluate(
        "walk.npz", name, *labels, "--model", MODEL, "--report", "r.html", "--embed-audio"
    )
    walk, room = report["sections"]
    assert ours(report)["idf1"] > 90
    assert ours(report)["rmse_cm"] < walk["methods"]["joint mean"]["rmse_cm"] < 15
    assert ours(report, 1)["frame_f1"] > 80
    assert room["methods"]["loudness"]["frame_f1"] > 50
    assert [label["found"] for label in room["tables"]["labels"]] == [False, True, True]
    assert [event["labels"] for event in room["tables"]["events"]] == [[MARKUP]] * 2
    used = report["settings"]["false_events_per_hour"]
    assert {"false_events_per_hour": used, **ours(report, 1)} in room["tables"]["sensitivity"]
    assert re.search(rf"seq_nodes +{ours(report)['rmse_cm']:.1f} ", capsys.readouterr().out)

    page = (tmp_path / "r.html").read_text()
    assert page.count("&lt;script&gt;alert") == 3
    assert not re.search("<script|<img src=x|\x1b|href=|url\\(", page)
    sources = re.findall(r'src="([^,]*),([^"]*)"', page)
    assert [kind for kind, _ in sources] == ["data:image/png;base64"] * 4 + [
        "data:audio/flac;base64"
    ] * 2
    clip, _ = soundfile.read(io.BytesIO(base64.b64decode(sources[-1][1])))
    start = round(100 * (room["tables"]["events"][-1]["onset_s"] - 0.5)) * 160
    likeness = [
        np.corrcoef(clip[:12000], SAMPLES[start + shift :][:12000])[0, 1] for shift in (0, 160)
    ]
    assert max(likeness) > 0.999


def test_without_labels_it_still_reports_and_embeds_no_audio(evaluate, tmp_path):
    report = evaluate(
        "walk.npz", "room.wav", "--novelty-model", MODEL, "--no-baselines", "--report", "r.html"
    )
    assert ours(report).keys() == {"ids", "median_track_s", "jitter_cm"}
    assert (ours(report)["ids"], ours(report, 1)["events"]) == (2, 2)
    assert [list(section["methods"]) for section in report["sections"]] == [["seq_nodes"]] * 2
    assert "<audio" not in (tmp_path / "r.html").read_text()


def test_a_bag_with_truth_topics_scores_as_the_files_do(evaluate, tmp_path):
    truth = [
        ("/truth/sounds", 0, m.status(onset_ns=stamp(a), offset_ns=stamp(b), label=name))
        for a, b, name in LABELS
    ]
    m.write_bag(tmp_path / "bag", [*people(), *audio(), *truth])
    model = ["--model", MODEL, "--no-baselines"]
    from_files = evaluate("walk.npz", "room.wav", *model, "--labels", "walk.csv", "room.txt")
    for labels in ([], ["--labels", "walk.csv", "room.txt"]):
        from_bag = evaluate("bag", *model, *labels)
        for number in (0, 1):
            assert ours(from_bag, number) == pytest.approx(ours(from_files, number), abs=0.02)


def test_recorded_results_are_scored_without_raw_audio_or_a_model(evaluate, tmp_path):
    m.write_bag(tmp_path / "bag", [*people(), *recorded_sounds()])
    main(["evaluate", "bag", "--recorded", "--report", "pages/report.html"])
    report = json.loads((tmp_path / "pages/report.json").read_text())
    walk, room = report["sections"]
    assert (ours(report)["rmse_cm"], ours(report)["mota"]) == (pytest.approx(5, abs=1e-3), 100)
    assert walk["methods"]["Kalman filter"]["idf1"] > 90
    expected = {"frame_f1": 50, "frame_precision": 50, "frame_recall": 50, "event_recall": 100}
    expected |= {"false_events": 1, "onset_error_s": 1, "events": 2, "novel_share": 20}
    assert ours(report, 1) == pytest.approx(expected | {"events_per_hour": 720}, rel=1e-3)
    strictest = room["tables"]["sensitivity"][0]
    assert strictest == pytest.approx(
        {"threshold": -90, "frame_precision": 50, "frame_recall": 50}, abs=1
    )
    assert "no raw audio" in room["notes"][0]
    assert (tmp_path / "pages/report.html").read_text().count("<img") == 4
    assert "add --recorded" in evaluate("bag", "--no-baselines")["notes"][0]


def test_a_label_after_the_last_score_is_missed_while_the_audio_goes_on(evaluate, tmp_path):
    (onset_s, offset_s, _), (later_s, *_) = LABELS
    scores = m.table(time=m.START_NS / NS + np.arange(0, later_s - 0.5, 0.01))
    recorded = [
        ("/acoustic_novelty_node/scores", stamp(0), m.cloud(scores, stamp(0))),
        event(1, "end", onset_s, offset_s),
    ]
    m.write_bag(tmp_path / "bag", [*audio(), *recorded])
    (section,) = evaluate("bag", "--recorded", "--labels", "room.txt")["sections"]
    assert section["about"]["duration_s"] == pytest.approx(14)
    assert section["methods"]["seq_nodes"]["event_recall"] == 50
    assert "1 labels begin after the last score" in section["notes"][0]
    rival = section["methods"]["nearest neighbour"]
    assert rival["event_recall"] == 100
    assert rival["events_per_hour"] == pytest.approx(rival["events"] * 3600 / 14)


def test_baselines_are_left_out_where_the_node_worked_in_another_frame(evaluate, tmp_path):
    m.write_bag(tmp_path / "bag", people(frame="room"))
    (section,) = evaluate("bag", "--recorded")["sections"]
    assert list(section["methods"]) == ["seq_nodes"]
    assert "give the node's mount and frame settings" in section["notes"][0]


def test_robots_are_chosen_by_namespace(evaluate, tmp_path):
    m.write_bag(tmp_path / "bag", [*people("/a"), *list(people("/b"))[:90]])
    with pytest.raises(SystemExit, match=r"/a/skeleton.*, /b/skeleton.*--namespace"):
        evaluate("bag", "--recorded")
    (section,) = evaluate("bag", "--recorded", "--namespace", "b")["sections"]
    assert (section["about"]["frames"], section["about"]["truth"]) == (30, "/b/truth/people")
    assert section["methods"]["joint mean"]["ids"] == 2


def test_muted_sound_is_no_event(evaluate, tmp_path):
    onset_s, offset_s, _ = LABELS[0]
    mutes = [
        ("/acoustic_novelty_node/mute", stamp(time_s), m.make("std_msgs/msg/Bool", data=muted))
        for time_s, muted in ((onset_s - 0.6, True), (offset_s + 0.1, False))
    ]
    m.write_bag(tmp_path / "bag", [*audio(), *mutes])
    (section,) = evaluate("bag", "--model", MODEL, "--normal", "room.wav")["sections"]
    onsets = [event["onset_s"] for event in section["tables"]["events"]]
    assert onsets == pytest.approx([LABELS[1][0]], abs=0.1)
    assert section["about"]["baselines_fitted_to"] == "14 s of the normal recordings"


def test_labels_go_with_the_recording_of_their_name(evaluate):
    np.savez("other.npz", t=T, joints=JOINTS)
    report = evaluate(".", "--labels", "walk.csv", "--no-baselines")
    truths = {section["recording"]: section["about"]["truth"] for section in report["sections"]}
    assert truths == {"other.npz": None, "walk.npz": "walk.csv"}
    assert "skipped room.txt" in report["notes"][0]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("nothing.npz", "no file or bag at nothing.npz"),
        ("room.wav", "there is no model; give one"),
        ("walk.npz --recorded", "holds no tracks"),
        ("walk.npz --recorded --gate-m 1", "--gate-m has no effect"),
        ("walk.npz room.txt", "room.txt"),
        ("walk.npz --labels room.txt", "room.txt labels no audio"),
        ("walk.npz --labels late.csv", r"late.csv runs from t = 100.00.*on its clock"),
        ("walk.npz --labels walk.csv walk.csv", "unclear which recording"),
        (f"room.wav --model {MODEL} --labels late.txt", "give labels in seconds"),
        ("walk.npz --model walk.npz", "not a seq_nodes model"),
        (f"walk.npz --tracker-model {MODEL}", "give a tracker model"),
        ("walk.npz --labels walk.csv --report walk.csv", "is an input"),
    ],
)
def test_a_mistake_gets_one_line_and_leaves_the_outputs_alone(words, message, evaluate, tmp_path):
    (tmp_path / "late.csv").write_text("t,x,y\n100,0,0\n101,0,0\n")
    (tmp_path / "late.txt").write_text("4000\t5000\n")
    (tmp_path / "out.json").write_text(EARLIER)
    with pytest.raises(SystemExit, match=message):
        evaluate(*words.split(), "--no-baselines")
    assert (tmp_path / "out.json").read_text() == EARLIER


def test_labels_in_another_unit_are_remarked_on(evaluate):
    np.savetxt("walk.csv", TRUTH[:60] * [1, 1, 100, 100], delimiter=",", header="t,id,x,y")
    report = evaluate("walk.npz", "--labels", "walk.csv", "--no-baselines")
    span, unit = report["sections"][0]["notes"]
    assert ("both cover" in span, "in metres" in unit, ours(report)["rmse_cm"]) == (
        True,
        True,
        None,
    )


def test_it_agrees_with_the_tracking_benchmark(evaluate, shared):
    main(["track", "walk.npz", "--out", "tracks.csv"])
    tool = [sys.executable, shared / "tools/skeleton_bench.py", "score", "walk.csv", "tracks.csv"]
    expected = json.loads(subprocess.check_output(tool))
    expected["success_rate"] = expected.pop("within_10cm")
    measures = ours(evaluate("walk.npz", "--labels", "walk.csv", "--no-baselines"))
    assert {name: measures[name] for name in expected} == pytest.approx(expected, abs=0.02)


def test_an_empty_quiet_room_gives_a_report_of_nothing(evaluate, tmp_path):
    np.savez("walk.npz", t=[0.0], joints=np.full((1, 13, 3), np.nan))
    soundfile.write("room.wav", sound_scene(3, events=0, seed=2)[0], 16000)
    (tmp_path / "room.txt").write_text("onset_s,offset_s\n")
    labels = ["--labels", "room.txt", "walk.csv"]
    report = evaluate("walk.npz", "room.wav", *labels, "--model", MODEL, "--report", "r.html")
    assert (ours(report)["ids"], ours(report)["rmse_cm"], ours(report)["mota"]) == (0, None, 0)
    assert (ours(report, 1)["events"], ours(report, 1)["frame_f1"]) == (0, None)
    assert "they need 5 s of sound" in report["sections"][1]["notes"][0]


def test_a_dead_microphone_is_reported_and_is_no_event(evaluate):
    soundfile.write("room.wav", np.zeros(3 * 16000), 16000)
    report = evaluate("room.wav", "--model", MODEL, "--no-baselines")
    assert ours(report)["events"] == 0
    assert "silent" in report["notes"][0]


def test_the_json_file_beside_a_page_replaces_only_an_earlier_report(evaluate, tmp_path):
    (tmp_path / "out.json").write_text("{}")
    words = ["evaluate", "walk.npz", "--report", "out.html", "--labels", "room.txt"]
    with pytest.raises(SystemExit, match=r"out\.json is no report"):
        main(words)
    (tmp_path / "out.json").unlink()
    evaluate("walk.npz", "--no-baselines")
    with pytest.raises(SystemExit, match="labels no audio"):  # a later check
        main(words)


def test_one_table_labels_several_recordings(evaluate, tmp_path):
    soundfile.write("calm.wav", sound_scene(8, events=0, seed=2)[0], 16000)
    rows = [f"room.wav\t{onset}\t{offset}\tknock" for onset, offset, _ in LABELS]
    rows += ["calm.wav\t\t\t", "elsewhere.wav\t1.0\t2.0\tdog"]
    (tmp_path / "meta.tsv").write_text("filename\tonset\toffset\tevent_label\n" + "\n".join(rows))
    words = ["--model", MODEL, "--labels", "meta.tsv", "--no-baselines"]
    room, calm = evaluate("room.wav", "calm.wav", *words)["sections"]
    assert [label["name"] for label in room["tables"]["labels"]] == ["knock"] * 2
    assert room["methods"]["seq_nodes"]["event_recall"] == 100
    assert calm["tables"]["labels"] == []


def test_a_name_that_is_not_utf8_is_escaped_everywhere(evaluate, tmp_path):
    (tmp_path / "walk.npz").rename(name := os.fsdecode(b"caf\xe9.npz"))
    report = evaluate(name, "--no-baselines", "--report", "r.html")
    assert report["sections"][0]["recording"] == r"caf\xe9.npz"
    assert r"People in caf\xe9.npz" in (tmp_path / "r.html").read_text()


def test_detections_are_scored_beside_the_filter(evaluate):
    np.savetxt("seen.csv", TRUTH[:, [0, 2, 3]], "%.4f", ",", header="t,x,y", comments="")
    (section,) = evaluate("seen.csv", "--labels", "walk.csv")["sections"]
    assert section["methods"]["seq_nodes"]["idf1"] > 90
    assert section["methods"]["Kalman filter"]["idf1"] > 90


def test_labels_among_the_inputs_are_remarked_on(evaluate):
    assert (
        "give it after --labels" in evaluate("walk.npz", "walk.csv", "--no-baselines")["notes"][0]
    )


def test_recorded_events_may_overlap_and_are_accepted_through_the_node(evaluate, tmp_path):
    scores = [record for record in recorded_sounds() if record[0].endswith("scores")]
    events = [
        *(event(1, "onset", 1, 1.1, kind=1), event(1, "end", 1, 9, kind=1)),
        *(event(2, "onset", 2, 2.1, kind=1), event(2, "end", 2, 3, kind=2)),
        *(event(3, "onset", 5, 5.1, kind=2), event(3, "end", 5, 6, kind=2)),
    ]
    m.write_bag(tmp_path / "bag", [(f"/robot{name}", *rest) for name, *rest in scores + events])
    (section,) = evaluate("bag", "--recorded")["sections"]
    spans = [(row["onset_s"], row["offset_s"]) for row in section["tables"]["events"]]
    assert spans == [(1, 9), (2, 3), (5, 6)]
    clanks, alarm = section["tables"]["kinds"]
    assert (clanks["count"], alarm["total_s"]) == (2, 8)
    assert clanks["accept"] == (
        "ros2 topic pub -t 3 /robot/acoustic_novelty_node/accept std_msgs/msg/Int64 '{data: 3}'"
    )


def test_labels_without_ids_are_scored_at_their_own_times_outside_ignored_areas(
    evaluate, tmp_path, capsys
):
    boxes = m.table(id=np.uint32([1, 2, 3]), x=np.array([0, 0.6, 9]), y=np.zeros(3))
    times = [frame / 10 for frame in range(600) if frame != 400]
    m.write_bag(tmp_path / "bag", [("/tracks", stamp(t), m.cloud(boxes, stamp(t))) for t in times])
    rows = [
        *("0,0.35,0", "0,1,0"),  # two matches, though one is not the nearest box
        *("25.53,0,0", "25.531,5,5"),  # between two blocks of frames: a match, a miss, a false box
        "30,,",  # two false boxes
        "40,0,0",  # a lost frame: a miss
        *("59.9,9,0.1", "59.9,0,0"),  # two matches, one inside the area; a false box
    ]
    (tmp_path / "seen.csv").write_text("\n".join(["t_s,x,y", *rows]))
    (tmp_path / "desks.csv").write_text("X;Y;Radius (cm)\n9;0,2;50\n")
    words = ["bag", "--recorded", "--labels", "seen.csv"]
    measures = ours(evaluate(*words, "--ignore", "desks.csv", "--report", "r.html"))
    expected = {"precision": 500 / 9, "recall": 500 / 7, "f1": 62.5, "misses": 2, "false_boxes": 4}
    assert {name: measures[name] for name in expected} == pytest.approx(expected)
    assert not {"mota", "idf1", "switches"} & set(measures)
    for text in capsys.readouterr().out, (tmp_path / "r.html").read_text():
        assert re.search(r"62\.5\D+55\.6\D+71\.4", text)
        assert "no ids, so MOTA, IDF1 and switches are left out, and only the 5 labelled" in text
    assert ours(evaluate(*words))["false_boxes"] == 7


def test_an_ignored_area_excuses_an_unlabelled_person_where_labels_have_ids(evaluate, tmp_path):
    np.savetxt("one.csv", TRUTH[TRUTH[:, 1] == TRUTH[0, 1]], delimiter=",", header="t,id,x,y")
    (tmp_path / "all.csv").write_text("x,y,radius\n0,0,100\n")
    words = ["walk.npz", "--labels", "one.csv", "--no-baselines"]
    assert ours(evaluate(*words))["precision"] == pytest.approx(50, abs=2)
    measures = ours(evaluate(*words, "--ignore", "all.csv"))
    assert (measures["precision"], measures["switches"]) == (100, 0)
    (tmp_path / "all.csv").write_text("x,y,radius\n0,0,-1\n")
    with pytest.raises(SystemExit, match="line 2: radius is '-1'"):
        evaluate(*words, "--ignore", "all.csv")


def recorded_bag(path, *events):
    scores = [record for record in recorded_sounds() if record[0].endswith("scores")]
    m.write_bag(path, [*scores, *events])


@pytest.mark.parametrize("reuses_ids", [False, True], ids=["this release", "an earlier one"])
def test_kinds_stay_apart_across_a_restart_and_a_reused_id_gets_no_command(
    reuses_ids, evaluate, tmp_path
):
    before, after = ({"kind": 1, "started_ns": "" if reuses_ids else n} for n in (5, 6))
    next_id = 1 if reuses_ids else 3
    recorded_bag(
        tmp_path / "bag",
        *(event(1, "onset", 1, 1.1, **before), event(1, "end", 1, 2, **before)),
        event(2, "onset", 3, 3.5, **before),  # the node is killed
        *(event(next_id, "onset", 6, 6.1, **after), event(next_id, "end", 6, 7, **after)),
    )
    (section,) = evaluate("bag", "--recorded", "--report", "r.html")["sections"]
    rows = [
        (row["kind"], row["offset_s"], row["end_reason"]) for row in section["tables"]["events"]
    ]
    assert rows == [(1, 2, "quiet"), (1, 3.5, "restart"), (2, 7, "quiet")]
    commands = [row["accept"].rpartition("Int64 ")[2] for row in section["tables"]["kinds"]]
    assert commands == (["", ""] if reuses_ids else ["'{data: 1}'", "'{data: 3}'"])
    assert ("have no command" in (tmp_path / "r.html").read_text()) == reuses_ids


def test_recorded_events_keep_their_places_and_play_their_stored_clips(evaluate, tmp_path):
    (tmp_path / "copied/clips").mkdir(parents=True)
    tone = 0.01 * np.sin(np.arange(8000))
    for name in "copied/clips/00001.000s_event1.clip.flac", "private.flac":
        soundfile.write(name, tone, 8000, "PCM_24")
    names = [
        "/robot/clips/00001.000s_event1.clip.flac",
        "private.flac",
        "00005.000s_event3.clip.flac",
    ]
    places = [{"x": 1.5, "y": -2.0, "z": 0.5}] * 2 + [dict.fromkeys("xyz", "nan")]
    events = [
        event(n, "end", 2 * n - 1, 2 * n, kind=1, clip=name, frame_id="$<map>", **place)
        for n, (name, place) in enumerate(zip(names, places, strict=True), 1)
    ]
    recorded_bag(tmp_path / "copied/bag", *events)
    words = ["copied/bag", "--recorded", "--report", "r.html"]
    rows = evaluate(*words)["sections"][0]["tables"]["events"]
    assert [(row["x"], row["y"], row["clip"]) for row in rows] == list(
        zip([1.5, 1.5, None], [-2, -2, None], names, strict=True)
    )
    page = (tmp_path / "r.html").read_text()
    assert ("1.5, -2.0 $&lt;map&gt;" in page, names[0] in page) == (True, True)
    assert ("Where the microphone was" in page, "<audio" in page) == (True, False)

    notes = evaluate(*words, "--embed-audio")["sections"][0]["notes"]
    assert "2 events have no sound on the page" in notes[-1]
    [coded] = re.findall(r'audio/flac;base64,([^"]*)', (tmp_path / "r.html").read_text())
    assert soundfile.read(io.BytesIO(base64.b64decode(coded)))[0] == pytest.approx(
        50 * tone, abs=1e-3
    )
