"""Everything that the tracker node publishes."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import PointCloud2
from std_msgs.msg import Header
from visualization_msgs.msg import Marker, MarkerArray

from seq_nodes.activity import Activity, ActivityMonitor, ActivitySettings, Event, Zones
from seq_nodes.errors import InputError
from seq_nodes.health import Health
from seq_nodes.ros.clouds import header_at, points_cloud, table_cloud
from seq_nodes.ros.messages.activity import activity_message, occupancy_message
from seq_nodes.ros.messages.definitions import installed_class
from seq_nodes.ros.messages.markers import Eraser
from seq_nodes.ros.messages.obstacles import clearing_points, obstacle_points
from seq_nodes.ros.messages.people import (
    DETECTIONS_TYPE,
    PEOPLE_TYPE,
    detections,
    joint_rows,
    people,
)
from seq_nodes.ros.messages.track_markers import TrackMarkers
from seq_nodes.ros.messages.zone_markers import ZoneMarkers
from seq_nodes.ros.node_settings import TrackerNodeSettings, Wiring
from seq_nodes.ros.support.node import LATCHED, BaseNode
from seq_nodes.ros.support.subscriber import Quality
from seq_nodes.ros.support.throttle import ThrottledOutput
from seq_nodes.streams import NS, Array
from seq_nodes.tracker import TRACK_DTYPE, Bodies, Tracker

_RECENT_EVENTS = 200
_FOR_NAV2 = {"obstacles", "clearing", "people"}
_NEED_PATHS = {"paths", "obstacles"}
NAV2_MAX_AGE_S = 0.5
"""The layer in config/nav2_people.yaml would drop older marks, and still count as up to date."""
_OTHER_CLOCK_S = 30.0
"""Older stamps come from a recording. Nav2 has no transform for them, and so ignores them."""


class TrackerOutputs:
    """The topics with a message for each frame. All but `tracks` are built only for subscribers."""

    def __init__(
        self,
        node: BaseNode,
        tracker: Tracker,
        monitor: ActivityMonitor,
        complete: Callable[[], bool],
    ) -> None:
        """`complete` says whether the tracks come from every sensor."""
        self._warning = ""
        self._complete = complete
        self._node = node
        self._tracker = tracker
        self._monitor = monitor
        self._tracks = node.advertise(PointCloud2, "~/tracks")
        kinds = {
            "paths": PointCloud2,
            "joints": PointCloud2,
            "obstacles": PointCloud2,
            "clearing": PointCloud2,
            "detections": installed_class(DETECTIONS_TYPE),
            "people": installed_class(PEOPLE_TYPE),
        }
        self._optional = {
            name: node.advertise(kind, f"~/{name}") for name, kind in kinds.items() if kind
        }
        self._markers = ThrottledOutput(node, MarkerArray, "~/markers")
        self._drawing = TrackMarkers()
        self._zones = ZoneMarkers()
        self._eraser = Eraser()
        self._rays = clearing_points()

    def publish(self, activity: Activity, bodies: Bodies, frame_id: str) -> None:
        """Call after each update. A frame of a delayed sensor gives no messages of its own."""
        if not self._tracker.advanced:
            return
        tracks, kept, _ = activity
        moment = self._tracker.stamp_ns, frame_id
        cloud = table_cloud(tracks, *moment)
        self._tracks.publish(cloud)
        heights = self._tracker.heights[kept]
        self._markers.offer(partial(self._draw, cloud.header, activity, bodies, heights))

        wanted = {name for name, each in self._optional.items() if each.get_subscription_count()}
        self._warning = self._unfit_for_nav2() if wanted & _FOR_NAV2 else ""
        if self._warning:
            wanted -= _FOR_NAV2
        if not wanted:
            return
        paths = activity.rows_of(self._tracker.paths()) if wanted & _NEED_PATHS else np.empty(0)
        builders: dict[str, Callable[[], Any]] = {
            "paths": lambda: table_cloud(paths, *moment),
            "joints": lambda: table_cloud(joint_rows(tracks, bodies, kept), *moment),
            "obstacles": lambda: points_cloud(obstacle_points(tracks, paths), *moment),
            "clearing": lambda: points_cloud(self._rays, *moment),
            "detections": lambda: detections(cloud.header, tracks, heights),
            "people": lambda: people(cloud.header, tracks),
        }
        for name, build in builders.items():
            if name in wanted:
                self._optional[name].publish(build())

    def show_zones(self, frame_id: str) -> None:
        """Keep the zones and the alarms in RViz while no frames come."""
        if self._monitor.zones.shapes or self._monitor.alarms():
            nobody = np.empty(0, TRACK_DTYPE)
            self._markers.offer(lambda: self._with_zones(header_at(0, frame_id), nobody, []))

    def health(self) -> Health:
        return Health.warning(self._warning)

    def _draw(
        self, header: Header, activity: Activity, bodies: Bodies, heights: Array
    ) -> MarkerArray:
        tracks, kept, _ = activity
        joints = bodies.joints[kept & bodies.confidence.any(axis=1)]
        paths = activity.rows_of(self._tracker.paths())
        trail_s = self._node.settings[TrackerNodeSettings].trail_s
        markers = self._drawing.draw(header, tracks, heights, joints, paths, trail_s)
        return self._with_zones(header, tracks, markers)

    def _with_zones(self, header: Header, tracks: Array, markers: list[Marker]) -> MarkerArray:
        markers = markers + self._zones.draw(header, tracks, self._monitor)
        return MarkerArray(markers=self._eraser.with_deletions(header, markers))

    def _unfit_for_nav2(self) -> str:
        """Return why Nav2's topics must pause, or an empty text. A pause stops the robot."""
        if not self._complete():
            return "Nav2's topics pause until every sensor works"
        age_s = (self._node.timeline.now_ns() - self._tracker.stamp_ns) / NS
        if NAV2_MAX_AGE_S < age_s < _OTHER_CLOCK_S and not self._node.settings[Wiring].replay:
            return f"Nav2's topics pause, because the boxes are {age_s:.1f} s old"
        return ""


class ActivityOutputs:
    """Runs the activity monitor, publishes its events and its state, and offers its services."""

    def __init__(self, node: BaseNode) -> None:
        self.monitor = ActivityMonitor(node.settings[ActivitySettings])
        history = Quality(reliable=True, latched=True).profile(depth=_RECENT_EVENTS)
        self._events = node.advertise(DiagnosticArray, "~/events", history)
        self._occupancy = node.advertise(DiagnosticArray, "~/occupancy", LATCHED)
        self._alarms = node.advertise(DiagnosticArray, "~/alarms", LATCHED)
        self._moment = 0, ""
        self._stale = True
        node.offer("reload_zones", self._reload_zones)
        node.offer("clear_lost", self._clear_lost)
        self._publish([])

    def update(self, stamp_ns: int, frame_id: str, boxes: Array, bodies: Bodies) -> Activity:
        activity = self.monitor.update(stamp_ns, boxes, bodies.measured)
        self._moment = stamp_ns, frame_id
        if activity.events or self._stale:
            self._stale = False
            self._publish(activity.events)
        return activity

    def interrupt(self) -> None:
        """Publish that frames have stopped. Each person who is down becomes `lost`."""
        if not self._stale:
            self._stale = True
            self._publish(self.monitor.interrupt())

    def _publish(self, events: list[Event]) -> None:
        header = header_at(*self._moment)
        for event in events:
            self._events.publish(activity_message(header, [event]))
        self._occupancy.publish(occupancy_message(header, self.monitor.occupancy(), self._stale))
        self._alarms.publish(activity_message(header, self.monitor.alarms()))

    def _reload_zones(self) -> str:
        path = self.monitor.settings.zones
        if not path:
            raise InputError("no zone file is set; start the node with the parameter `zones`")
        self._publish(self.monitor.set_zones(Zones.load(path)))
        return f"loaded {len(self.monitor.zones.shapes)} zones from {path}"

    def _clear_lost(self) -> str:
        self._publish(events := self.monitor.clear_lost())
        return f"ended {len(events)} alarm(s) of people who are out of sight"
