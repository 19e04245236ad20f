"""Tell distinct clusters from pieces of one cloud: between distinct clusters, the density of the rows has a valley."""

import numpy as np
from scipy.spatial.distance import cdist

_WINDOW = 1 / 3  # of the distance between two centers
_PLACES = np.linspace(-0.5, 1.5, 17)  # along that distance, with the centers at 0 and 1
_IS_BETWEEN = (_PLACES >= 0.25) & (_PLACES <= 0.75)
_VALLEY = 0.9  # of the lower of the peaks on either side. A cloud that is cut in two is at least as dense at the cut.
_MIN_NEIGHBOR_SHARE = 0.1  # of a cluster's rows, whose second-nearest center is its neighbor's


def cuts_a_cloud(coordinates: np.ndarray, centers: np.ndarray) -> bool:
    """Tell whether any two neighboring clusters have no valley between them, along the line through their centers."""
    nearest, second = np.argsort(cdist(coordinates, centers, "sqeuclidean"), axis=1)[:, :2].T
    k = len(centers)
    borders = np.bincount(nearest * k + second, minlength=k * k).reshape(k, k)
    are_neighbors = borders >= _MIN_NEIGHBOR_SHARE * borders.sum(axis=1, keepdims=True)
    for first, other in zip(*np.nonzero(np.triu(are_neighbors | are_neighbors.T, 1)), strict=True):
        direction = centers[other] - centers[first]
        members = coordinates[(nearest == first) | (nearest == other)]
        positions = (members - centers[first]) @ direction / (direction @ direction)
        densities = (np.abs(positions - _PLACES[:, None]) < _WINDOW / 2).sum(axis=1)
        peaks = np.minimum(np.maximum.accumulate(densities), np.maximum.accumulate(densities[::-1])[::-1])
        if not (densities < _VALLEY * peaks)[_IS_BETWEEN].any():
            return True
    return False
