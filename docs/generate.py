"""Write the files that derive from the settings: `python docs/generate.py`."""

import json
from pathlib import Path

from seq_nodes.novelty import NoveltyTraining
from seq_nodes.ros.bringup.system import SystemSettings
from seq_nodes.ros.node_settings import (
    LIDAR,
    MICROPHONE,
    NOVELTY,
    PARAMETERS,
    TRACKER,
    LifecycleSettings,
    Wiring,
)
from seq_nodes.settings import Settings, declarations_of
from seq_nodes.tracker import TrackerTraining

ROOT = Path(__file__).parents[1]
NOTICE = "Written by docs/generate.py from the settings in the code."

INTRODUCTION = """# Parameters

A node's parameter is also a launch argument (`coast_s:=0.5`) and a flag of the verbs that use it
(`--coast-s 0.5`). An argument overrides `params_file`;
[config/perception.yaml](../config/perception.yaml) is such a file, with every default. The Lidar
node also takes `fixed_frame`, `sensor_axes` and `mount_*`, which are listed under the tracker,
and the detector `fixed_frame`. In a file, the tracker's section sets these for all three.

A *live* parameter can be changed while the node runs, and any other while it is
[unconfigured](launch.md#lifecycle). A change with any value out of range is
refused whole, with the reason:

```sh
ros2 param set /acoustic_novelty_node false_events_per_hour 0.5
```
"""


def own_groups(node: str) -> tuple[type[Settings], ...]:
    """What the Lidar node shares with the tracker is listed once, under the tracker."""
    shared = PARAMETERS[TRACKER] if node == LIDAR else ()
    return tuple(group for group in PARAMETERS[node] if group not in shared)


def table(title: str, *groups: type[Settings]) -> str:
    rows = [
        f"## {title}\n",
        "| Name | Default | Allowed | Live | Meaning |",
        "|---|---|---|---|---|",
    ]
    for name, d in declarations_of(*groups).items():
        default = f"`{d.default_text}`" if d.default_text else ""
        rows.append(f"| `{name}` | {default} | {d.allowed} | {'yes' * d.live} | {d.description} |")
    return "\n".join(rows) + "\n"


def section(node: str) -> str:
    lines = [f"/**/{node}:", "  ros__parameters:"]
    for name, d in declarations_of(*own_groups(node)).items():
        lines += [f"    # {d.description} ({d.allowed})", f"    {name}: {json.dumps(d.default)}"]
    return "\n".join(lines) + "\n"


def files() -> dict[Path, str]:
    tables = [
        table("Launch file and `seq-nodes run`", SystemSettings, LifecycleSettings),
        *(table(f"`{node}`", *own_groups(node)) for node in PARAMETERS),
        table("Every node, set by the launch file", Wiring),
        table("`seq-nodes train tracker`", TrackerTraining),
        table("`seq-nodes train novelty`", NoveltyTraining),
    ]
    sections = map(section, (LIDAR, TRACKER, NOVELTY, MICROPHONE))
    return {
        ROOT / "docs/parameters.md": "\n".join([f"<!-- {NOTICE} -->", INTRODUCTION, *tables]),
        ROOT / "config/perception.yaml": "\n".join([f"# {NOTICE}\n", *sections]),
    }


if __name__ == "__main__":
    for path, text in files().items():
        path.write_text(text)
