"""Publishes in the generated types, which only a process of their own can load."""

import io
import json
import sys

import numpy as np
import rclpy
import soundfile
from geometry_msgs.msg import TransformStamped
from live import NOVELTY, START_NS, Graph, await_delivery, tick
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header

from seq_nodes.ros.clouds import skeleton_cloud, to_time
from seq_nodes.simulation.sounds import sound_scene
from seq_nodes.simulation.walkers import walkers

SAMPLES = sound_scene(8, 2, seed=5)[0]
PCM = (SAMPLES * 32767).astype(np.int16)


def advertise(kind, topic, qos=500):
    """The detector and the recorder both listen to the audio and the clock."""
    return graph.publisher(topic, kind, qos, 1 + topic.startswith(("audio", "clock")))


def stamped_pcm():
    """audio_capture with format:=wave: stereo here, and described only after it has begun."""
    from audio_common_msgs.msg import AudioData, AudioDataStamped, AudioInfo

    publisher = advertise(AudioDataStamped, "audio")
    for index, chunk in enumerate(np.split(PCM.repeat(2), 250)):
        if index == 50:
            info = AudioInfo(
                channels=2, sample_rate=16_000, sample_format="S16LE", coding_format="wave"
            )
            advertise(AudioInfo, "audio_info").publish(info)
        header = Header(stamp=to_time(START_NS + index * 32_000_000))
        publisher.publish(AudioDataStamped(header=header, audio=AudioData(data=chunk.tobytes())))


def mp3():
    """audio_capture's default: MP3 bytes without stamps. The simulated clock times them."""
    from audio_common_msgs.msg import AudioData

    coded = io.BytesIO()
    soundfile.write(
        coded, SAMPLES, 16_000, format="MP3", bitrate_mode="CONSTANT", compression_level=0
    )
    clock, publisher = advertise(Clock, "clock"), advertise(AudioData, "audio")
    for index, chunk in enumerate(np.array_split(np.frombuffer(coded.getvalue(), np.uint8), 100)):
        tick(clock, START_NS + index * 80_000_000)
        publisher.publish(AudioData(data=chunk.tobytes()))


def portaudio():
    from audio_common_msgs.msg import AudioStamped

    best_effort = rclpy.qos.QoSProfile(
        depth=500, reliability=rclpy.qos.ReliabilityPolicy.BEST_EFFORT
    )
    publisher = advertise(AudioStamped, "audio", best_effort)
    for index, chunk in enumerate(np.split(PCM, 250)):
        message = AudioStamped(header=Header(stamp=to_time(START_NS + index * 32_000_000)))
        message.audio.audio_data.int16_data = chunk.tolist()
        info = message.audio.info
        info.format, info.channels, info.rate, info.chunk = 8, 1, 16_000, 512
        publisher.publish(message)
    graph.health(NOVELTY, lambda h: h["received"] == "250")  # best effort has no acknowledgements


def driving_robot():
    """A robot drives an arc past someone who stands at (3, 1); prints the last detections."""
    from tf2_msgs.msg import TFMessage
    from vision_msgs.msg import Detection3DArray

    heard = []
    graph.node.create_subscription(
        Detection3DArray, "skeleton_tracker_node/detections", heard.append, 100
    )
    latched = rclpy.qos.QoSProfile(depth=1, durability=rclpy.qos.DurabilityPolicy.TRANSIENT_LOCAL)
    mount = TransformStamped(header=Header(frame_id="base"), child_frame_id="lidar")
    mount.transform.translation.z = 0.5
    advertise(TFMessage, "tf_static", latched).publish(TFMessage(transforms=[mount]))
    moves, skeletons = advertise(TFMessage, "tf"), advertise(PointCloud2, "skeletons")
    body = walkers(1, 1, 15, np.random.default_rng(0))[0]
    ground = (body[..., 0] + 1j * body[..., 1]) - (body[..., 0] + 1j * body[..., 1]).mean() + 3 + 1j
    for index in range(45):
        stamp_ns, x, yaw = START_NS + index * 66_000_000, index * 0.066, index * 0.02
        move = TransformStamped(
            header=Header(stamp=to_time(stamp_ns), frame_id="odom"), child_frame_id="base"
        )
        move.transform.translation.x = x
        move.transform.rotation.z, move.transform.rotation.w = np.sin(yaw / 2), np.cos(yaw / 2)
        moves.publish(TFMessage(transforms=[move]))
        seen = (ground - x) * np.exp(-1j * yaw)
        joints = np.stack([seen.real, seen.imag, body[..., 2] - 0.5], axis=-1)
        skeletons.publish(skeleton_cloud(joints, stamp_ns, "lidar"))
        graph.until(lambda index=index: len(heard) > index)
    [person] = heard[-1].detections
    centre, result = person.bbox.center.position, person.results[0].hypothesis
    place = [centre.x, centre.y, centre.z, person.bbox.size.z]
    print(json.dumps([heard[-1].header.frame_id, person.id, result.class_id, result.score, place]))


if __name__ == "__main__":
    rclpy.init()
    graph = Graph(sys.argv[2], "source")
    globals()[sys.argv[1]]()
    for each in graph.node.publishers:
        if each.topic_name.startswith(graph.namespace):
            await_delivery(each)
