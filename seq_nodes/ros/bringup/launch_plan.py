"""The launch file's questions, answered in JSON.

`ros2 launch` runs on the system's Python, which may lack the libraries that the nodes' Python has.
"""

import dataclasses
import json
import sys

from seq_nodes.process import one_line_errors, use_one_thread


def main() -> None:
    """Print each launch argument's description; or, given some as JSON text, what to start."""
    use_one_thread()
    with one_line_errors("seq_nodes"):
        from seq_nodes.ros.bringup.system import GROUPS, plan

        declared = {name: d for group in GROUPS for name, d in group.declarations().items()}
        if sys.argv[1:]:
            texts = json.loads(sys.argv[1])
            system = plan({name: declared[name].parse(text) for name, text in texts.items()})
            print(json.dumps(dataclasses.asdict(system)))
        else:
            print(json.dumps({name: d.help for name, d in declared.items()}))
