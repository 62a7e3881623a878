import numpy as np

from armsight.perception.training.background import ranked


def test_a_rank_is_the_one_that_sorting_gives():
    rng = np.random.default_rng(0)
    stack = rng.integers(0, 256, (32, 20, 30, 3), np.uint8)
    stack[:, :5] |= 254
    stack[:, -5:] &= 1
    ranks = rng.integers(0, len(stack), (20, 30), np.uint8)
    assert (ranked(stack, ranks) == np.take_along_axis(np.sort(stack, axis=0), ranks[None, ..., None], 0)[0]).all()
