"""Configuring Fast DDS to receive large Lidar scans.

On one machine, Fast DDS sends through half a megabyte of the publisher's shared memory. A larger
scan overflows it: a best-effort scan is lost, and a reliable one is late. A receiver cannot enlarge
that memory, but it can ask for UDP instead, with a large buffer of its own.
"""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rclpy.utilities import get_rmw_implementation_identifier

WANTED_BUFFER_BYTES = 16 * 2**20
_USEFUL_BUFFER_BYTES = 2**20
_BUFFER_LIMIT = Path("/proc/sys/net/core/rmem_max")
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_OWN_SET_UP = (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS", "ROS_STATIC_PEERS")
_KILTED = 9  # rclpy's major version
_RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"

_PROFILE = """<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
<transport_descriptors><transport_descriptor>
  <transport_id>large</transport_id><type>UDPv4</type>
  <receiveBufferSize>{buffer_bytes}</receiveBufferSize>{interfaces}
</transport_descriptor></transport_descriptors>
<participant profile_name="large" is_default_profile="true"><rtps>
  <userTransports><transport_id>large</transport_id></userTransports>
  <useBuiltinTransports>false</useBuiltinTransports>{discovery}
</rtps></participant></profiles>"""
_LOOPBACK = {
    "interfaces": """
  <maxInitialPeersRange>32</maxInitialPeersRange>
  <interfaceWhiteList><address>127.0.0.1</address></interfaceWhiteList>""",
    "discovery": """<builtin>
  <metatrafficUnicastLocatorList><locator><udpv4/></locator></metatrafficUnicastLocatorList>
  <initialPeersList><locator><udpv4><address>127.0.0.1</address></udpv4></locator></initialPeersList>
  </builtin>""",
}


def buffer_bytes() -> int:
    """Return the largest receive buffer that the kernel allows, up to the size that we want."""
    try:
        return min(int(_BUFFER_LIMIT.read_text()), WANTED_BUFFER_BYTES)
    except OSError:
        return 0


def loss_advice() -> str:
    if buffer_bytes() < WANTED_BUFFER_BYTES:
        return f"for large clouds, `sysctl -w net.core.rmem_max={WANTED_BUFFER_BYTES}` and restart"
    return "large clouds need a reliable publisher, or a faster link"


@contextmanager
def large_messages(wanted: bool) -> Iterator[None]:
    """Configure nodes that are made in this block, if `wanted` and DDS has its defaults."""
    if not (wanted and _applies()):
        yield
        return
    before = dict(os.environ)
    parts = {"interfaces": "", "discovery": ""}
    if os.environ.get(_RANGE) == "LOCALHOST" and os.environ.get("ROS_DISTRO") != "humble":
        # That range would add shared memory again, so the profile keeps to loopback in its place.
        os.environ[_RANGE] = "SYSTEM_DEFAULT"
        parts = _LOOPBACK
    with tempfile.NamedTemporaryFile("w", prefix="seq_nodes_", suffix=".xml") as profile:
        profile.write(_PROFILE.format(buffer_bytes=buffer_bytes(), **parts))
        profile.flush()
        os.environ.update(dict.fromkeys(_profile_variables(), profile.name))
        try:
            yield
        finally:
            os.environ.clear()
            os.environ.update(before)


def _profile_variables() -> tuple[str, ...]:
    """Return the variables that name a profile. Kilted warns if the old one is set."""
    from importlib.metadata import distributions  # other nodes save its memory

    majors = [int(found.version.partition(".")[0]) for found in distributions(name="rclpy")]
    return _PROFILE_VARIABLES[1:] if min(majors, default=0) >= _KILTED else _PROFILE_VARIABLES


def _applies() -> bool:
    own_set_up = (
        any(map(os.environ.get, _OWN_SET_UP))
        or os.environ.get("ROS_LOCALHOST_ONLY") == "1"
        or any(Path().glob("DEFAULT_FAST*_PROFILES.xml"))
    )
    fast_dds = get_rmw_implementation_identifier().startswith("rmw_fastrtps")
    return fast_dds and not own_set_up and buffer_bytes() >= _USEFUL_BUFFER_BYTES
