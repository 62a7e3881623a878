from itertools import groupby

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from armsight.description.decoder import BRIEF_TICKS, LASTING_TICKS, LeadDecoder, StickyDecoder

SURE = np.eye(3)


def decode(decoder, probabilities):
    decisions = [decoder.push(tick) for tick in (*probabilities, *[None] * (decoder.span - 1))]
    return [label for label, _ in filter(None, decisions)]


@pytest.mark.parametrize("decoder", [LeadDecoder(3, BRIEF_TICKS), LeadDecoder(3, LASTING_TICKS), StickyDecoder(3)])
def test_a_blip_is_dropped_and_a_true_change_keeps_its_place(decoder):
    assert decode(decoder, SURE[[0] * 6 + [2] * 2 + [0] * 6 + [1] * 6]) == [0] * 14 + [1] * 6


def test_one_unsure_tick_does_not_delay_a_change():
    ticks = SURE[[0] * 6 + [1] * 8]
    ticks[8] = (0.6, 0.4, 0)
    assert decode(LeadDecoder(3, LASTING_TICKS), ticks) == [0] * 6 + [1] * 8


def test_a_close_call_keeps_the_old_word_unless_that_has_ended():
    close = [np.array([0.45, 0.55, 0])] * 8
    assert decode(LeadDecoder(3, LASTING_TICKS), [*SURE[[0] * 6], *close]) == [0] * 14
    assert decode(LeadDecoder(3, LASTING_TICKS), [*SURE[[2] * 6], *close]) == [2] * 6 + [1] * 8


def test_a_word_that_has_ended_gives_way_even_if_no_other_is_steady():
    decided = decode(LeadDecoder(3, LASTING_TICKS), SURE[[0] * 6 + [1, 1, 2] * 6])
    assert decided == [0] * 9 + [1] * 15


def test_a_tracks_first_movement_may_be_brief():
    words = [0] * 2 + [1] * 6 + [2] * 6
    assert decode(LeadDecoder(3, LASTING_TICKS), SURE[words]) == words


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 9)), min_size=1, max_size=20), st.integers(4, 6))
def test_every_tick_gets_a_word_and_no_whole_movement_is_too_short(runs, shortest):
    words = np.repeat(*zip(*runs, strict=True))
    decided = decode(LeadDecoder(3, shortest), SURE[words])
    assert len(decided) == len(words)
    assert all(length >= shortest for length in [len(list(run)) for _, run in groupby(decided)][1:-1])
