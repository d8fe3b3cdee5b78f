"""The hot loops, beside their rivals."""

import numpy as np

import hopenb
from hopenb._boxes import WHOLE
from hopenb._dense import unit
from hopenb.hope import Hope, scan
from hopenb.hope.clustering import spatial_kmeans, temporal_kmeans
from hopenb.matching.sliding import Limits
from hopenb.search.query import unrelated
from hopenb.vision import network
from hopenb.vision.proposals import edge_boxes
from hopenb.vision.regions import region_features

from . import inputs, plain


class Frame:
    def setup(self):
        self.rgb = next(inputs.photos(1))
        self.boxes = edge_boxes(self.rgb)
        self.features = region_features(network.feature_maps(self.rgb).conv5, self.boxes)
        self.points = unit(
            np.resize(self.features, (30_000, 512)) + np.random.default_rng(0).normal(0, 0.03, (30_000, 512))
        )

    def time_network(self):
        network.feature_maps(self.rgb)

    def time_proposals(self):
        edge_boxes(self.rgb)

    def time_proposals_in_opencv(self):
        plain.opencv_edge_boxes(self.rgb)

    def time_spatial_clustering(self):
        spatial_kmeans(self.features, self.boxes, np.arange(30), 3, 20)

    def time_temporal_clustering_of_1000_frames(self):
        temporal_kmeans(self.points, np.arange(30_000) // 600, np.arange(800) * 37, 2, 10)

    def time_fitting_100_frames(self):
        Hope.fit(self.points.reshape(100, 300, 512), [self.boxes] * 100)


class Scan:
    params, param_names = [5640, 37340], ["frames"]

    def setup(self, frames):
        self.codes, self.cosines = plain.scan_case(frames)
        self.scipy = plain.scipy_scan(self.codes, 800)
        scan.frame_maxima(self.cosines, self.codes)

    def time_s3(self, _):
        scan.frame_maxima(self.cosines, self.codes)

    def time_s3_in_scipy(self, _):
        self.scipy(self.cosines)


class Matching:
    def setup(self):
        self.matcher, self.cells = hopenb.Query(inputs.query_file()).matcher(1200), unrelated()[0]

    def time_96_frames(self):
        self.matcher.match(self.cells, Limits.within([WHOLE] * len(self.cells.codes)))
