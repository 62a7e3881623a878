import numpy as np
import pytest
from scipy.ndimage import map_coordinates

from armsight.perception.snakes.profiles import OFFSETS, TAPS, compare, sample


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("level", [0, 2])
def test_samples_are_scipys_also_beyond_the_edges(channels, level):
    rng = np.random.default_rng(level)
    image = rng.integers(0, 256, (30, 40, channels), np.uint8)
    centres, angles = rng.uniform(-5, 45, (50, 2)) * 2**level, rng.uniform(0, 7, 50)
    normals = np.column_stack([np.cos(angles), np.sin(angles)])
    x, y = (centres[:, None] / 2**level + np.arange(-3, 4)[:, None] * normals[:, None]).T
    truth = [map_coordinates(plane, [y, x], float, order=1, mode="nearest") for plane in np.moveaxis(image, 2, 0)]
    gain = rng.uniform(0.5, 1, channels)
    chosen = rng.permutation(50)[:43]
    samples = sample(image, centres, normals, chosen, level, 7, gain).transpose(2, 0, 1)
    assert samples == pytest.approx(gain * np.transpose(truth)[chosen], abs=0.5)


def features_of_one_guess(frame, background, arm, level):
    """What the first layer of a stored station expects, in its order."""
    clear = 1 - arm[:, 3] / 255
    seen, empty, drawn = (0.4 * np.sqrt(x + 4) for x in (frame, background, arm[:, :3] + clear[:, None] * background))
    a, b = seen - seen.mean(axis=0), drawn - drawn.mean(axis=0)
    overall = [
        np.linalg.norm(seen[4] - seen[2]),
        2 * np.sum(a * b) / np.sqrt((np.sum(a * a) + 0.06) * (np.sum(b * b) + 0.06)),
        (np.sum((a - b) ** 2) + 0.003) ** 0.25,
        np.sum(a * a) ** 0.25,
        np.sum(b * b) ** 0.25,
        drawn.mean() / 2 - 2,
    ]
    return np.concatenate([overall, b, seen - drawn, seen - empty, clear, np.eye(4)[level]], axis=None)


def test_the_features_are_those_that_stations_were_taught_with():
    rng = np.random.default_rng(0)
    frame, background = rng.uniform(0, 255, (2, 21, OFFSETS + TAPS - 1, 3)).astype("f4")
    arm, levels = rng.uniform(0, 255, (21, TAPS, 4)).astype("f4"), rng.integers(0, 4, 21)
    features = compare(*(np.moveaxis(one, 0, -1).copy() for one in (frame, background, arm, levels)))
    for n, k in np.ndindex(21, OFFSETS):
        truth = features_of_one_guess(frame[n, k : k + TAPS], background[n, k : k + TAPS], arm[n], levels[n])
        assert features[:, k, n] == pytest.approx(truth, abs=1e-4)
