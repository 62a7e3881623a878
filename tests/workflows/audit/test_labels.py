import pytest

from armsight.values import Movement
from armsight.workflows.audit.labels import empty_picks


@pytest.mark.parametrize(
    ("story", "times"),
    [
        ("Stretching-down:no Resting:no Grasping:no Stretching-up:no", (2,)),
        ("Seizing:no Grasping:unknown Stretching-up:no Releasing:no", (1,)),
        ("Seizing:no Grasping:unknown Stretching-up:yes Carrying:no", ()),
        ("Seizing:no Grasping:unknown Carrying:unknown Releasing:no", ()),
        ("Stretching-down:no Grasping:no Stretching-down:no", ()),
        ("Releasing:no Stretching-up:no Grasping:no Resting:no", ()),
    ],
)
def test_a_pick_is_empty_if_the_hand_reached_closed_and_was_then_seen_to_hold_nothing(story, times):
    steps = [step.split(":") for step in story.split()]
    movements = [Movement(name, start, start + 1, holding=holding) for start, (name, holding) in enumerate(steps)]
    assert empty_picks(movements) == times
