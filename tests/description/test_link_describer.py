from dataclasses import replace

import numpy as np
import pytest

from armsight.description.features import TICK_S
from armsight.description.link_arsom import LAGS_S, LinkArsom
from armsight.description.link_describer import MISFIT, TOO_FEW, LinkDescriber
from armsight.description.link_proposer import LinkProposer
from armsight.description.link_view import LinkView
from armsight.errors import ArmsightError, ChoiceError
from armsight.simulation.spider import demo_camera, spider
from armsight.values import Posture
from tests.description.episodes import links_seen, programme, recognised, words

CAMERA = demo_camera((640, 480))
NAMES = [link.name for link in spider().links[1:]]
TIMES = np.arange(0, 14, 0.1)
UNSEEN = programme(7, 24)
TRUTH = UNSEEN.joints(TIMES)
LABELS = [label for label in UNSEEN.labels if label.end < TIMES[-1]]


def describe(arsom, frames, cameras=None):
    describer = LinkDescriber(arsom, spider(), cameras or {"": CAMERA})
    seen = [describer.interpret(links, time) for time, links in zip(TIMES, frames, strict=False)]
    told = [movement for one in (*seen, describer.finish()) for movement in one.movements]
    return seen, [movement for movement in told if movement.end is not None]


def error_mm(joints, truth):
    return 1000 * np.linalg.norm(spider().skeleton(np.array(joints)) - spider().skeleton(truth), axis=-1).mean()


def without(names, frames):
    return [[link for link in links if link.link not in names] for links in frames]


def shaken(name, frames):
    random = np.random.default_rng(0)

    def shake(link):
        return replace(link, centre_px=tuple(link.centre_px + random.uniform(-30, 30, 2)))

    return [[shake(link) if link.link == name else link for link in links] for links in frames]


@pytest.mark.parametrize("departure", [(0.7, -0.7, 0.7, 0.7), (-0.7, 0.7, 0.7, -0.7), (0.7, -0.7, -0.7, -0.7)])
def test_links_that_leave_the_taught_routine_are_believed(arsom, departure):
    truth = TRUTH[:60].copy()
    truth[:, :4] += np.minimum(TIMES[:60, None] / 3, 1) * departure
    seen, _ = describe(arsom, links_seen(CAMERA, truth))
    assert error_mm([one.posture.joints for one in seen[30:]], truth[30:]) < 10


@pytest.mark.parametrize(
    "spoil",
    [
        pytest.param(lambda frames: frames, id="all links"),
        pytest.param(lambda frames: without({NAMES[0], NAMES[2]}, frames), id="the paper's worst pair missing"),
        pytest.param(lambda frames: shaken(NAMES[4], frames), id="one corrupted"),
    ],
)
def test_links_alone_give_postures_and_words(arsom, spoil):
    camera = replace(CAMERA, distortion=(-0.25, 0.05))
    seen, told = describe(arsom, spoil(links_seen(camera, TRUTH)), {"": camera})
    joints = np.array([one.posture.joints for one in seen])
    assert error_mm(joints, TRUTH) < 6
    assert np.mean(np.abs(joints - TRUTH) < 2 * np.array([one.posture.deviations for one in seen])) > 0.93
    assert recognised(LABELS, told) >= 0.9


@pytest.mark.parametrize("spoiled_px", [0, np.nan, 80])
def test_the_units_alone_predict_the_next_posture_from_links(arsom, spoiled_px):
    units = LinkArsom(arsom.path_units, LinkView(spider(), CAMERA))
    predicted = []
    for time in TIMES[5::3]:
        lagged = CAMERA.project_from_base(spider().moving_link_centres(UNSEEN.joints(time + LAGS_S)))
        lagged[:, 3] += spoiled_px
        predicted.append(units.lift(lagged, TICK_S).joints)
    coming = UNSEEN.joints(TIMES[5::3] + TICK_S)
    assert error_mm(predicted, coming) < 0.02 * 1000 * spider().length


def test_unseen_fingers_never_grasp_but_the_routine_says_when_they_carry(arsom):
    _, told = describe(arsom, without(NAMES[7:], links_seen(CAMERA, TRUTH)))
    assert not {"Grasping", "Releasing"} & set(words(told))
    assert recognised([label for label in LABELS if label.predicate in ("Carrying", "Seizing")], told) == 1


def test_two_cameras_that_each_see_too_little_see_enough_together(arsom):
    quarter_turn = np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
    cameras = {"front": CAMERA, "side": CAMERA.posed(CAMERA.pose @ quarter_turn)}
    hand = [without(NAMES[:6] + NAMES[7:], links_seen(camera, TRUTH[:30], name)) for name, camera in cameras.items()]
    alone, _ = describe(arsom, hand[0], cameras)
    together, _ = describe(arsom, [front + side for front, side in zip(*hand, strict=True)], cameras)
    assert {one.reason for one in alone} == {TOO_FEW}
    tools = spider().tool_pose(np.array([[one.posture.joints for one in together], TRUTH[:30]]))[..., :3, 3]
    assert np.linalg.norm(tools[0] - tools[1], axis=1).mean() < 0.03


def test_links_that_tell_too_little_or_fit_no_posture_are_lost(arsom):
    frames = links_seen(CAMERA, TRUTH[:20])
    assert {one.reason for one in describe(arsom, without(NAMES[2:], frames))[0]} == {TOO_FEW}
    random = np.random.default_rng(0)
    scattered = [[replace(link, centre_px=tuple(random.uniform(0, 480, 2))) for link in links] for links in frames]
    assert {one.reason for one in describe(arsom, scattered)[0]} == {MISFIT}


def test_places_and_covariances_that_are_nonsense_count_as_not_given(arsom):
    frames = links_seen(CAMERA, TRUTH[:10])
    odd = [
        [
            replace(first, centre_px=(np.inf, 1e30)),
            replace(second, covariance_px=np.array([[-1.0, np.nan], [3, 0]])),
            *others,
        ]
        for first, second, *others in frames
    ]
    expected, _ = describe(arsom, without(NAMES[:1], frames))
    np.testing.assert_array_equal(describe(arsom, odd)[0][-1].posture.joints, expected[-1].posture.joints)


def test_wrong_names_times_and_stations_are_refused(arsom):
    describer = LinkDescriber(arsom, spider(), {"": CAMERA})
    link = links_seen(CAMERA, TRUTH[:1])[0][0]
    with pytest.raises(ChoiceError, match="no link 'nose'"):
        describer.interpret([replace(link, link="nose")], 0)
    with pytest.raises(ChoiceError, match="no camera 'side'"):
        describer.interpret([replace(link, camera="side")], 0)
    describer.interpret([link], 0)
    with pytest.raises(ArmsightError, match="must rise"):
        describer.interpret([link], 0)
    with pytest.raises(ArmsightError, match="Teach it again"):
        LinkDescriber(replace(arsom, path_units=None), spider(), {"": CAMERA})


def test_the_units_propose_a_posture_after_a_loss_and_mends_only_a_vague_prediction(arsom):
    proposer = LinkProposer(arsom.path_units, spider(), CAMERA)
    assert proposer.expect(0.0, None) is None
    for time, links in zip(TIMES[:40], without(NAMES[5:], links_seen(CAMERA, TRUTH[:40])), strict=True):
        proposer.take(time, tuple(links))
    assert error_mm(proposer.expect(TIMES[40], None).joints, TRUTH[40]) < 30
    sharp = Posture(TRUTH[40], 1e-5 * np.eye(8))
    assert proposer.expect(TIMES[40], sharp) is sharp
    vague = Posture(TRUTH[40] + 0.8 * np.eye(8)[5], np.diag(1e-5 + np.eye(8)[5]))
    mended = proposer.expect(TIMES[40], vague).joints - TRUTH[40]
    assert abs(mended[5]) < 0.3 and np.abs(np.delete(mended, 5)).max() < 0.002
    assert proposer.expect(TIMES[50], None) is None
