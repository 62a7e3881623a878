from itertools import groupby

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.description.decoder import BRIEF_TICKS, StickyDecoder


def decode(words, hindsight=False):
    decoder = StickyDecoder(np.full(3, BRIEF_TICKS), hindsight)
    decisions = [decision for probabilities in np.eye(3)[words] for decision in decoder.push(probabilities)]
    return [label for label, _ in decisions + decoder.finish()]


def test_a_blip_is_dropped_and_a_true_change_keeps_its_place():
    assert decode([0] * 6 + [2] * 2 + [0] * 6 + [1] * 6) == [0] * 14 + [1] * 6


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 2), min_size=6, max_size=60), st.booleans())
def test_every_tick_gets_a_word_and_no_word_lasts_only_a_moment(words, hindsight):
    decided = decode(words, hindsight)
    assert len(decided) == len(words)
    assert min(len(list(run)) for _, run in groupby(decided)) >= BRIEF_TICKS
