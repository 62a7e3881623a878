import numpy as np
import pytest

from armsight.description.link_delay import LinkDelay
from armsight.values import LinkEstimate


def link_at(time):
    return LinkEstimate("forearm", (100 + 80 * time, 200 - 30 * time), 1.0, np.empty((0, 2)))


@pytest.mark.parametrize("delay_s", [0.0, 0.1, -0.05])
@pytest.mark.parametrize("rate_hz", [10, 30, 120])
def test_a_late_camera_gives_a_steady_link_where_it_is_now(delay_s, rate_hz):
    delay = LinkDelay(delay_s)
    times = np.arange(rate_hz) / rate_hz

    found = [delay.undone(link_at(time - delay_s), time).centre_px for time in times]

    np.testing.assert_allclose(found[1:], [link_at(time).centre_px for time in times[1:]])


def test_a_link_that_was_long_unseen_is_taken_as_given():
    delay = LinkDelay(0.1)
    delay.undone(link_at(0.0), 0.0)

    assert delay.undone(link_at(2.0), 2.0).centre_px == link_at(2.0).centre_px
