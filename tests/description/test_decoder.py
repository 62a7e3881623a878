from itertools import groupby

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.description.decoder import LAG_TICKS, StickyDecoder, sticky_transitions

TRANSITIONS = sticky_transitions(np.full((3, 3), 1 / 3))


def decode(words):
    decoder = StickyDecoder(TRANSITIONS)
    decisions = [decision for probabilities in np.eye(3)[words] for decision in decoder.push(probabilities)]
    return [label for label, _ in decisions + decoder.finish()]


def test_a_blip_is_dropped_and_a_true_change_keeps_its_place():
    assert decode([0] * 6 + [2] * 2 + [0] * 6 + [1] * 6) == [0] * 14 + [1] * 6


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 2), min_size=4, max_size=60))
def test_every_tick_gets_a_word_and_no_word_lasts_only_a_moment(words):
    decided = decode(words)
    assert len(decided) == len(words)
    assert min(len(list(run)) for _, run in groupby(decided)) > LAG_TICKS
