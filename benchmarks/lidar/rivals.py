"""What is usually done instead: remove the floor, cluster, and keep clusters of human size."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from seq_nodes.lidar.floor import SAMPLE_POINTS, find_floor
from seq_nodes.lidar.points import returns
from seq_nodes.streams import Positions

VOXEL_M, LINK_M = 0.1, 0.3
HEIGHTS_M = 0.15, 2.3


def voxel_keys(points, size_m):
    cells = np.floor(points / size_m).astype(np.int64) + 2**15
    return (cells[:, 0] << 32) + (cells[:, 1] << 16) + cells[:, 2]


def above_floor(points, floor):
    heights = points @ floor.up.astype(np.float32) + floor.sensor_m
    return points[(heights > HEIGHTS_M[0]) & (heights < HEIGHTS_M[1])]


def floor_of(scan):
    """The extractor's own floor, which the rivals are given for nothing."""
    return find_floor(returns(scan.points, np.eye(3), 0.3, SAMPLE_POINTS))


def scipy_clusters(points, link_m=LINK_M):
    """One point a voxel, and the cluster of each."""
    points = points[np.unique(voxel_keys(points, VOXEL_M), return_index=True)[1]]
    pairs = cKDTree(points).query_pairs(link_m, output_type="ndarray")
    links = coo_matrix((np.ones(len(pairs), bool), pairs.T), (len(points),) * 2)
    return points, connected_components(links, directed=False)[1]


def open3d_clusters(points):
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(float)))
    cloud = cloud.voxel_down_sample(VOXEL_M)
    _, floor = cloud.segment_plane(0.1, 3, 100)
    return cloud.select_by_index(floor, invert=True).cluster_dbscan(LINK_M, 5)


def cluster_table(points, height_of, link_m=LINK_M):
    """Rows of each cluster's x, y, z, voxels, width, height, and top over the ground."""
    points, labels = scipy_clusters(points * (1, 1, 0.5), link_m)  # lines are far apart in height
    rows = []
    for label in np.flatnonzero(np.bincount(labels) >= HumanSize().min_voxels):
        cluster = points[labels == label] * (1, 1, 2)
        size, top_m = np.ptp(cluster, axis=0), height_of(cluster).max()
        rows.append([*cluster.mean(axis=0), len(cluster), size[:2].max(), size[2], top_m])
    return np.reshape(rows, (-1, 7))


class HumanSize(NamedTuple):
    min_voxels: int = 8
    min_width_m: float = 0.2
    max_width_m: float = 1.1
    min_height_m: float = 0.5
    min_top_m: float = 1.1
    max_top_m: float = 2.1

    def centres(self, table):
        """The centres of the rows of a `cluster_table` that are of this size."""
        voxels, width_m, height_m, top_m = table[:, 3:].T
        fits = (voxels >= self.min_voxels) & (height_m > self.min_height_m)
        fits &= (width_m > self.min_width_m) & (width_m < self.max_width_m)
        return table[fits & (top_m > self.min_top_m) & (top_m < self.max_top_m), :3]


class Clusters:
    """Finds people as clusters. With `background`, only in voxels that were mostly empty so far."""

    def __init__(self, *, background):
        self.background = background
        self.floor = None
        self.keys, self.counts, self.scans = np.empty(0, np.int64), np.empty(0), 0

    def update(self, scan):
        self.floor = self.floor or floor_of(scan)
        points = above_floor(scan.points, self.floor)
        if self.background:
            points = points[self.foreground(voxel_keys(points, 0.2))]
        table = cluster_table(points, lambda part: part @ self.floor.up + self.floor.sensor_m)
        return Positions(HumanSize().centres(table).astype(np.float32), scan.stamp_ns)

    def foreground(self, keys):
        usual = self.keys[self.counts > 0.3 * self.scans]
        self.keys, rows = np.unique(np.append(self.keys, np.unique(keys)), return_inverse=True)
        self.counts = np.bincount(
            rows, np.append(self.counts, np.ones(len(rows) - len(self.counts)))
        )
        self.scans += 1
        return ~np.isin(keys, usual)
