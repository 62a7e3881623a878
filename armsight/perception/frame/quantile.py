"""A quantile that is quick enough for every frame: `np.quantile` is slow on small arrays."""

import numpy as np

from armsight.values import Array


def size_quantile(values: Array, share: float) -> float:
    """Return the absolute value that this share of the values stay under, or 0 if there is none."""
    if not values.size:
        return 0.0
    rank = int(share * values.size)
    sizes = np.abs(values).ravel()
    sizes.partition(rank)
    return sizes.item(rank)
