"""Messages as each source publishes them, and bags of them, made without ROS."""

import dataclasses
from functools import cache

import numpy as np
from rosbags.interfaces import Nodetype

from seq_nodes.recordings.bags.serialization import known_types
from seq_nodes.recordings.bags.writer import BagWriter
from seq_nodes.simulation.walkers import walkers
from seq_nodes.streams import NS

START_NS = 1_700_000_000 * NS

# Written out from each model's own list of joints: head, then left and right of the six pairs.
PLACES = {
    "native13": (13, list(range(13))),
    "coco17": (17, [0, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]),
    "openpose18": (18, [0, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]),
    "zed18": (18, [0, 5, 2, 6, 3, 7, 4, 11, 8, 12, 9, 13, 10]),
    "body25": (25, [0, 5, 2, 6, 3, 7, 4, 12, 9, 13, 10, 14, 11]),
    "azure32": (32, [26, 5, 12, 6, 13, 7, 14, 18, 22, 19, 23, 20, 24]),
    "mediapipe33": (33, [0, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]),
    "kinect25": (25, [3, 4, 8, 5, 9, 6, 10, 12, 16, 13, 17, 14, 18]),
    "halpe26": (26, [0, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16]),
    "h36m17": (17, [9, 11, 14, 12, 15, 13, 16, 4, 1, 5, 2, 6, 3]),
    "h36m32": (32, [14, 17, 25, 18, 26, 19, 27, 6, 1, 7, 2, 8, 3]),
    "smpl22": (22, [15, 16, 17, 18, 19, 20, 21, 1, 2, 4, 5, 7, 8]),
    "smpl24": (24, [15, 16, 17, 18, 19, 20, 21, 1, 2, 4, 5, 7, 8]),
    "zed34": (34, [26, 5, 12, 6, 13, 7, 14, 18, 22, 19, 23, 20, 24]),
    "zed38": (38, [5, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23]),
}
_POINT_TYPES = {"i1": 1, "u1": 2, "i2": 3, "u2": 4, "i4": 5, "u4": 6, "f4": 7, "f8": 8}


@cache
def store_of(type_name):
    return next(known_types(type_name))


def make(type_name, /, **values):
    """A message from nested dicts and lists; what is left out is zero or empty."""
    return _built(store_of(type_name), (Nodetype.NAME, type_name), values)


def _built(store, field, value):
    kind, about = field
    if kind == Nodetype.NAME:
        fields = store.fielddefs[about][1]
        return store.types[about](*(_built(store, f, (value or {}).get(n)) for n, f in fields))
    if kind == Nodetype.BASE:
        return ("" if about[0] == "string" else 0) if value is None else value
    item, length = about
    if value is None:
        value = [None if item[0] == Nodetype.NAME else 0] * length * (kind == Nodetype.ARRAY)
    if item[0] == Nodetype.BASE:
        return np.array(value, item[1][0])
    return [_built(store, item, each) for each in value]


def rebuilt_in(store, message):
    """The same values in another distribution's types."""

    def plain(value):
        if dataclasses.is_dataclass(value):
            return {name: plain(each) for name, each in vars(value).items()}
        return [plain(each) for each in value] if isinstance(value, list) else value

    return _built(store, (Nodetype.NAME, message.__msgtype__), plain(message))


def cdr(message):
    return bytes(store_of(message.__msgtype__).serialize_cdr(message, message.__msgtype__))


def header(stamp_ns=START_NS, frame="map"):
    return {"stamp": {"sec": stamp_ns // NS, "nanosec": stamp_ns % NS}, "frame_id": frame}


def xyz(point):
    return dict(zip("xyzw", map(float, point), strict=False))


def table(**columns):
    rows = np.zeros(len(next(iter(columns.values()))), [(n, c.dtype) for n, c in columns.items()])
    for name, column in columns.items():
        rows[name] = column
    return rows


def cloud(rows, *about, **changes):
    fields = [
        {"name": name, "offset": offset, "datatype": _POINT_TYPES[kind.str[1:]], "count": 1}
        for name, (kind, offset) in rows.dtype.fields.items()
    ]
    sizes = {"height": 1, "width": len(rows), "point_step": rows.itemsize, "row_step": rows.nbytes}
    values = {"header": header(*about), "fields": fields, **sizes}
    values["data"] = np.frombuffer(rows.tobytes(), np.uint8)
    return make("sensor_msgs/msg/PointCloud2", **values | changes)


def in_layout(joints, layout):
    """[person, joint, 3], with the joints that we do not use put off to one side."""
    size, places = PLACES[layout]
    every = np.repeat(np.nan_to_num(joints[:, :1]) + 0.2, size, axis=1).astype("f4")
    every[:, places] = joints
    return every


def plain_cloud(joints, *about, layout="native13"):
    x, y, z = in_layout(joints, layout).reshape(-1, 3).T
    return cloud(table(x=x, y=y, z=z), *about)


def numbered_cloud(joints, *about, layout="native13"):
    every = in_layout(joints, layout)
    people, numbers = np.indices(every.shape[:2], "i4").reshape(2, -1)
    x, y, z = every.reshape(-1, 3).T
    return cloud(table(x=x, y=y, z=z, person_id=people + 1, joint_id=numbers), *about)


def pose_array(joints, *about, layout="native13"):
    poses = [{"position": xyz(point)} for point in in_layout(joints, layout).reshape(-1, 3)]
    return make("geometry_msgs/msg/PoseArray", header=header(*about), poses=poses)


def positions(points, *about):
    poses = [{"position": xyz(point)} for point in points]
    return make("geometry_msgs/msg/PoseArray", header=header(*about), poses=poses)


def boxes(points, classes, *about):
    detections = [
        {
            "bbox": {"center": {"position": xyz(point)}},
            "results": [{"hypothesis": {"class_id": name, "score": 0.75}}],
        }
        for point, name in zip(points, classes, strict=True)
    ]
    return make("vision_msgs/msg/Detection3DArray", header=header(*about), detections=detections)


def multi_array(values, sizes=(), kind="Float32"):
    layout = {"dim": [{"size": size} for size in sizes]}
    return make(f"std_msgs/msg/{kind}MultiArray", layout=layout, data=np.ravel(values))


def float_array(joints, *_, layout="native13"):
    return multi_array(in_layout(joints, layout))


def azure_markers(joints, *about):
    markers = [
        {"header": header(*about), "id": 100 * person + n, "type": 2, "pose": {"position": xyz(p)}}
        for person, body in enumerate(in_layout(joints, "azure32"), 1)
        for n, p in enumerate(body)
    ]
    return make("visualization_msgs/msg/MarkerArray", markers=markers)


def zed_objects(joints, *about, layout="zed38", state=1):
    objects = [
        {
            "label_id": person,
            "tracking_state": state,
            "skeleton_available": True,
            "body_format": ["zed18", "zed34", "zed38"].index(layout),
            "skeleton_3d": {"keypoints": [{"kp": p} for p in body] + [None] * (70 - len(body))},
        }
        for person, body in enumerate(in_layout(joints, layout), 1)
    ]
    return make("zed_msgs/msg/ObjectsStamped", header=header(*about), objects=objects)


def yolo_detections(joints, stamp_ns=START_NS, frame="map"):
    detections = [
        {
            "id": str(person),
            "keypoints3d": {
                "frame_id": frame,
                "data": [
                    {"id": number, "point": xyz(point), "score": 0.9}
                    for number, point in enumerate(body, 1)
                    if not np.isnan(point).any()
                ],
            },
        }
        for person, body in enumerate(in_layout(joints, "coco17"), 1)
    ]
    about = header(stamp_ns, "camera_color_optical_frame")
    return make("yolo_msgs/msg/DetectionArray", header=about, detections=detections)


def transform(parent, child, place=(0, 0, 0), quaternion=(0, 0, 0, 1), stamp_ns=START_NS):
    pose = {"translation": xyz(place), "rotation": xyz(quaternion)}
    stamped = {"header": header(stamp_ns, parent), "child_frame_id": child, "transform": pose}
    return make("tf2_msgs/msg/TFMessage", transforms=[stamped])


def audio_cloud(samples, stamp_ns=START_NS, rate_hz=16000):
    channels = samples.reshape(len(samples), -1).T
    columns = {f"channel_{n}_at_{rate_hz}_hz": channel for n, channel in enumerate(channels)}
    return cloud(table(**columns), stamp_ns)


def audio_bytes(data, stamp_ns=0):
    audio = {"data": np.frombuffer(data, np.uint8)}
    if stamp_ns:
        return make("audio_common_msgs/msg/AudioDataStamped", header=header(stamp_ns), audio=audio)
    return make("audio_common_msgs/msg/AudioData", **audio)


def audio_info(rate_hz=16000, channels=1, sample_format="S16LE", coding="wave"):
    about = {"sample_format": sample_format, "coding_format": coding}
    return make("audio_common_msgs/msg/AudioInfo", sample_rate=rate_hz, channels=channels, **about)


def portaudio(samples, stamp_ns=START_NS, rate_hz=16000):
    code = {"float32": 1, "int32": 2, "int16": 8, "int8": 16, "uint8": 32}[samples.dtype.name]
    info = {"format": code, "channels": samples[0].size, "rate": rate_hz}
    audio = {"audio_data": {f"{samples.dtype.name}_data": samples.ravel()}, "info": info}
    return make("audio_common_msgs/msg/AudioStamped", header=header(stamp_ns), audio=audio)


def status(**values):
    pairs = [{"key": key, "value": str(value)} for key, value in values.items()]
    return make("diagnostic_msgs/msg/DiagnosticArray", status=[{"values": pairs}])


def write_bag(folder, records):
    """`records` are topic, log time and message, in any order."""
    with BagWriter(folder) as bag:
        for count, (topic, time_ns, message) in enumerate(sorted(records, key=lambda r: r[1])):
            bag.add_topic(topic, message.__msgtype__)
            bag.write(topic, time_ns, cdr(message))
            if count % 8 == 0:
                bag.flush()
    return folder


def walk(frames=30, people=2):
    """Clean joints [frame, person, 13, 3] at 15 Hz, and the stamps."""
    stamps = [START_NS + frame * NS // 15 for frame in range(frames)]
    return walkers(frames, people, 15, np.random.default_rng(0)), stamps
