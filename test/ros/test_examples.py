from pathlib import Path

import pytest
from live import NOVELTY, TRACKER, audio_messages

from seq_nodes.ros.bringup.system import DEMO_MODEL
from seq_nodes.simulation.sounds import sound_scene

EXAMPLES = Path(__file__).parents[2] / "examples"


def example(graph, name):
    return graph.run(EXAMPLES / name, "--ros-args", "-r", f"__ns:={graph.namespace}")


def test_the_published_walker_is_read_back(graph):
    graph.start(TRACKER)
    example(graph, "publish_skeletons.py")
    reader = example(graph, "read_tracks.py")
    graph.until(lambda: reader.output.count("\n") > 30)
    person, _, _, y, _, _, vx, vy, _ = reader.output.splitlines()[30].split()
    assert person == "1:"
    assert [float(y), float(vx), float(vy)] == pytest.approx([2, 0.5, 0], abs=0.1)


def test_an_event_is_read(graph):
    graph.start(NOVELTY, novelty_model=DEMO_MODEL)
    reader = example(graph, "read_events.py")
    graph.until(lambda: graph.node.count_subscribers(f"{graph.namespace}/{NOVELTY}/events"))
    publisher = graph.publisher("audio")
    samples, [(onset_s, offset_s, _)] = sound_scene(8, 1, seed=3)
    for message in audio_messages(samples):
        publisher.publish(message)
    graph.until(lambda: "lasted" in reader.output)
    begins, lasted = reader.output.splitlines()
    assert begins == "sound 1 begins"
    assert float(lasted.split()[3]) == pytest.approx(offset_s - onset_s, abs=0.3)
