"""Running a tracker over arrays, and printing the results."""

from seq_nodes.streams import NS, Skeletons


def frames(t, joints):
    joints = joints if joints.ndim == 4 else joints[:, None]
    return [Skeletons(frame, round(time * NS)) for time, frame in zip(t, joints, strict=True)]


def track(tracker, t, joints):
    """The tracker's output for each frame."""
    return [tracker.update(frame) for frame in frames(t, joints)]


def table(title, header, rows):
    """Print Markdown, each row as soon as it is ready."""
    print(f"\n### {title}\n\n| " + " | ".join(header) + " |\n|" + "---|" * len(header))
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)
