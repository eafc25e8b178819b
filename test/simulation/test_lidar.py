import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from seq_nodes.simulation.lidar import Sensor, scenes
from seq_nodes.simulation.lidar.shapes import Thing, box, cylinder, ellipsoid, rod

EXACT = Sensor(24, (-40, 30), 1.0, noise_m=0, line_bias_m=0, dropout=0, mixed_returns=0)


@pytest.mark.parametrize(
    ("part", "distance"),
    [
        (box((5, 0.4, 0), (2, 1, 1)), 4),
        (cylinder((5, 0.6, 0), (2, 2, 1)), 4.2),
        (ellipsoid((5, 0, 0.6), (2, 2, 2)), 4.2),
        (rod((5, -1, 0), (5, 1, 0), 0.5), 4.5),
        (rod((3, 0, 0), (5, 0, 0), 0.5), 3),
        (cylinder((5, 0, 0.6), (2, 2, 1)), np.inf),
        (box((-5, 0, 0), (1, 1, 1)), np.inf),
    ],
)
def test_a_ray_along_x_hits_where_geometry_says(part, distance):
    ray = np.float32([[1], [1e-7], [1e-7]])
    assert Thing.of([part]).distances(np.zeros(3), ray) == pytest.approx([distance], abs=1e-4)


@given(st.integers(0, 999), st.sampled_from(list(scenes.INDOORS | scenes.OUTDOORS)))
def test_culling_rays_loses_no_hit(seed, make):
    rng = np.random.default_rng(seed)
    shapes = make(rng)[0].moved(np.eye(3), (*rng.uniform(-4, 4, 2), 0))
    thing = Thing(shapes.kinds, shapes.centres, shapes.axes)
    points, _ = EXACT.scan([thing], EXACT.pose((0, 0, 1)), np.random.default_rng(0))
    ranges = thing.distances(np.array([0, 0, 1]), EXACT.rays(np.random.default_rng(0)))
    assert np.linalg.norm(points, axis=1) == pytest.approx(ranges[np.isfinite(ranges)], abs=1e-2)
