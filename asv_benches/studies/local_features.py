"""The attributes paper's rivals, on RootSIFT at OpenCV's keypoints, with vocabularies from unrelated photos."""

import cv2
import faiss
import numpy as np

from hopenb._dense import unit
from hopenb.category.fisher import Vocabulary
from hopenb.category.linear import principal_axes


def root_sift(rgb, count=1000):
    """Keypoints' positions and descriptors. A picture with none gets one blank."""
    keypoints, descriptors = cv2.SIFT_create(count).detectAndCompute(rgb, None)
    if not keypoints:
        return np.zeros((1, 2), np.float32), np.zeros((1, 128), np.float32)
    return cv2.KeyPoint_convert(keypoints), unit(np.sqrt(descriptors))


def _words(descriptors, count):
    kmeans = faiss.Kmeans(128, count, niter=8, min_points_per_centroid=1)
    kmeans.train(descriptors)
    return kmeans


def exp_vlad(training, queries, pictures, words=4096, sharpness=10):
    """Tao et al., 2014, on whole pictures: an exponential of the cosine between residuals in each shared word."""
    kmeans = _words(training, words)

    def encode(descriptors):
        labels = kmeans.assign(descriptors)[1]
        used, slots = np.unique(labels, return_inverse=True)
        sums = np.zeros((len(used), 128), np.float32)
        np.add.at(sums, slots, descriptors - kmeans.centroids[labels])
        return used, unit(sums)

    def similarity(first, second):
        _, a, b = np.intersect1d(first[0], second[0], True, True)
        return np.exp(sharpness * (first[1][a] * second[1][b]).sum(axis=1)).sum() / np.sqrt(len(second[0]))

    coded = list(map(encode, pictures))
    return np.array([[similarity(query, picture) for picture in coded] for query in map(encode, queries)])


def triangulation(training, queries, pictures, words=16):
    """Jégou and Zisserman, 2014: whitened directions to each word, aggregated democratically."""
    centres = _words(training, words).centroids

    def directions(descriptors):
        return unit(descriptors[:, None] - centres).reshape(len(descriptors), -1)

    sample = directions(training[:20_000])
    axes = principal_axes(sample, 128 * words)
    whitening = (axes.axes / axes(sample).std(axis=0)[:, None])[128:]

    def encode(descriptors):
        embedded = unit((directions(descriptors) - axes.mean) @ whitening.T)
        kernel, weights = (embedded @ embedded.T).clip(0), np.ones(len(embedded), np.float32)
        for _ in range(10):
            weights /= (weights * (kernel @ weights)) ** 0.3
        total = weights @ embedded
        return unit(np.sign(total) * np.sqrt(np.abs(total)))

    return np.array(list(map(encode, queries))) @ np.array(list(map(encode, pictures))).T


def fisher(training, queries, pictures):
    words = Vocabulary.fit(training[:30_000], 64)
    return np.array(list(map(words.encode, queries))) @ np.array(list(map(words.encode, pictures))).T
