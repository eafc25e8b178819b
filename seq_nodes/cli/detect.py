"""`seq-nodes detect`: the novelty node's work on recordings."""

import argparse
from collections.abc import Iterator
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
from seq_nodes.sources.audio.decoder import AudioInput


def configure(parser: argparse.ArgumentParser) -> None:
    add_inputs(parser, "bags, audio files")
    parser.add_argument("--model", type=Path, required=True, help="a novelty model")
    parser.add_argument("--out", type=Path, required=True, help="the CSV file of events to write")
    parser.add_argument("--scores", type=Path, help="a CSV file for each frame's scores")
    add_jobs(parser)
    add_settings(parser, DetectorSettings, AudioInput)


def run(arguments: argparse.Namespace) -> None:
    given = vars(arguments)
    recordings = recordings_with(["audio"], arguments.inputs)
    paths = {EVENTS: arguments.out}
    if arguments.scores:
        paths[SCORES] = arguments.scores
    outputs = [(path, table.file_kind) for table, path in paths.items()]
    check_outputs(outputs, [*recordings, arguments.model])
    job = _Job(
        model=NoveltyModel.load(arguments.model),
        settings=DetectorSettings.pick(given),
        source=AudioInput.pick(given),
        topic=arguments.topic,
        with_scores=SCORES in paths,
    )
    write_tables(job.rows, recordings, paths, arguments.jobs)


@dataclass(frozen=True)
class _Job:
    model: NoveltyModel
    settings: DetectorSettings
    source: AudioInput
    topic: str
    with_scores: bool

    def rows(self, recording: Path, feedback: Feedback) -> Iterator[dict[Table, list[Row]]]:
        detector = Detector(self.model, self.settings)
        for start_ns, found in detections_in(
            recording, detector, self.source, self.topic, feedback
        ):
            yield {EVENTS: [event_row(e, start_ns) for e in found.events if e.phase == "end"]}
            if self.with_scores:
                yield {SCORES: score_rows(found.scores, start_ns)}
