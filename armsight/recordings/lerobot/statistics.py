"""The statistics by which LeRobot normalises a feature, for one episode and over many."""

from typing import Any

import numpy as np

from armsight.values import Array

Statistics = dict[str, Any]
"""One feature's `min`, `max`, `mean`, `std` and `count`, and quantiles such as `q01`, each as a list."""
_PERCENTILES = (1, 10, 50, 90, 99)


def statistics_of(values: Array, with_quantiles: bool) -> Statistics:
    """Describe a feature's values, shaped (rows, ...). Rows that hold NaN are not counted."""
    rows = values.reshape(len(values), -1) if values.ndim == 1 else values
    known = rows[np.isfinite(rows).reshape(len(rows), -1).all(axis=1)]
    sample = known if len(known) else np.zeros_like(rows[:1])
    found = {
        "min": sample.min(axis=0),
        "max": sample.max(axis=0),
        "mean": sample.mean(axis=0, dtype=float),
        "std": sample.std(axis=0, dtype=float),
        "count": np.array([len(known)]),
    }
    if with_quantiles:
        found |= {f"q{percent:02d}": np.percentile(sample, percent, axis=0) for percent in _PERCENTILES}
    return {name: value.tolist() for name, value in found.items()}


def pooled(first: Statistics, second: Statistics) -> Statistics:
    """Describe two sets of rows together. As in LeRobot, a quantile is only the weighted mean of the two."""
    counts = np.array([first["count"][0], second["count"][0]])
    if not counts.all():
        return first if counts[0] else second
    both = {name: np.array([first[name], second[name]]) for name in first if name in second}
    found = {name: np.average(values, axis=0, weights=counts) for name, values in both.items()}
    variances = both["std"] ** 2 + (both["mean"] - found["mean"]) ** 2
    found["std"] = np.sqrt(np.average(variances, axis=0, weights=counts))
    found["min"] = both["min"].min(axis=0)
    found["max"] = both["max"].max(axis=0)
    found["count"] = counts.sum(keepdims=True)
    return {name: value.tolist() for name, value in found.items()}
