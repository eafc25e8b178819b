"""`seq-nodes detect`: the novelty node's work on recordings."""

import argparse
import re
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from seq_nodes.cli.batch import write_tables
from seq_nodes.cli.flags import add_jobs, add_settings
from seq_nodes.cli.inputs import add_inputs, recordings_with
from seq_nodes.cli.outputs import check_outputs
from seq_nodes.cli.tables import EVENTS, SCORES, Row, Table, event_row, score_rows
from seq_nodes.evaluation.feedback import Feedback
from seq_nodes.evaluation.novelty.replay import detections_in
from seq_nodes.novelty import Detector, DetectorSettings, NoveltyModel
from seq_nodes.novelty.clips import ClipSettings, ClipWriter
from seq_nodes.sources.audio.decoder import AudioInput

_MAX_PREFIX = 40


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "bags, audio files", "--audio-topic")
    parser.add_argument(
        "--model",
        "--novelty-model",
        type=Path,
        help="a novelty model (default: take the first 30 s as normal)",
    )
    parser.add_argument("--out", type=Path, required=True, help="the CSV file of events to write")
    parser.add_argument("--scores", type=Path, help="a CSV file for each frame's scores")
    add_jobs(parser)
    add_settings(parser, DetectorSettings, ClipSettings, AudioInput)


def run(arguments: argparse.Namespace) -> None:
    given = vars(arguments)
    recordings = recordings_with(["audio"], arguments.inputs)
    paths = {EVENTS: arguments.out}
    if arguments.scores:
        paths[SCORES] = arguments.scores
    outputs = [(path, table.file_kind) for table, path in paths.items()]
    check_outputs(outputs, [*recordings, arguments.model])
    job = _Job(
        model=arguments.model and NoveltyModel.load(arguments.model),
        settings=DetectorSettings.pick(given),
        source=AudioInput.pick(given),
        clips=ClipSettings.pick(given),
        topic=arguments.topic,
        with_scores=SCORES in paths,
    )
    jobs = 1 if job.clips.clips else arguments.jobs  # one process keeps the clips under their cap
    write_tables(job.rows, recordings, paths, jobs)


@dataclass(frozen=True)
class _Job:
    model: NoveltyModel | None
    settings: DetectorSettings
    source: AudioInput
    clips: ClipSettings
    topic: str
    with_scores: bool

    def rows(self, recording: Path, feedback: Feedback) -> Iterator[dict[Table, list[Row]]]:
        detector = Detector(self.model, self.settings)
        steps = detections_in(recording, detector, self.source, self.topic, feedback)
        prefix = re.sub(r"[^\w-]", "_", recording.stem)[:_MAX_PREFIX] + "_"
        fault = ""
        with closing(ClipWriter(self.clips)) as clips:
            for start_ns, sound, detection in steps:
                if sound:
                    clips.hear(sound)
                for event in detection.events:
                    clip = clips.add(event, prefix)
                    if event.phase == "end":
                        yield {EVENTS: [event_row(event, start_ns, clip)]}
                if self.with_scores:
                    yield {SCORES: score_rows(detection.scores, start_ns)}
                fault = fault or clips.health().message
        if fault := fault or clips.health().message:
            feedback.warn(fault)
        if clips.deleted:
            feedback.warn(f"deleted the {clips.deleted} oldest clip(s), to keep to clips_max_mb")
