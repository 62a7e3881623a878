import json
import shutil

import pytest

from armsight.agent import audit_format
from armsight.agent.audit_format import AuditedEpisode, AuditFinding
from armsight.values import Movement
from armsight.visualization.feeds.audit import AuditTour
from tests.visualization.viewer.test_replay_window import Key, Qt, press

STUCK = AuditFinding(kind="encoder", nature="stuck", message="<b>joint2</b> is stuck.", joints=("joint2",), start=2.0)
FROZEN = AuditFinding(kind="video", nature="frozen", message="The video freezes.", start=4.0, end=5.0)


@pytest.fixture
def tour(run, tmp_path):
    episodes = [
        AuditedEpisode(episode=0, name="good", verdict="ok", movements=(Movement("Wiping", 0, 9),)),
        AuditedEpisode(episode=1, name="bad", verdict="faulty", findings=(STUCK, FROZEN)),
        AuditedEpisode(episode=2, name="unwatched", verdict="faulty", findings=(FROZEN,)),
    ]
    for name in ("good", "bad"):
        shutil.copytree(run, tmp_path / audit_format.RUNS / name)
    header = {"version": 1, "complete": True, "data_set": "set", "arm": "spider", "counts": {"ok": 1, "faulty": 2}}
    (tmp_path / audit_format.HEADER).write_text(json.dumps(header | {"cameras": [], "findings": [], "placements": []}))
    (tmp_path / audit_format.RECORDS).write_text("".join(episode.to_line() for episode in episodes))
    return AuditTour(tmp_path)


def test_the_keys_lead_from_finding_to_finding_and_from_episode_to_episode(show, tour):
    window = show(tour.open(), tour=tour)
    assert window.audit_bar.caption.text() == "Finding 1 of 3: <b>joint2</b> is stuck."
    press(window, Key.Key_N)
    assert window.moment.seen.time == 4.0 and {fault.nature for fault in window.moment.faults} == {"stuck", "frozen"}
    press(window, Key.Key_N)
    assert window.header.word == "NOT WATCHED" and window.panels is None
    for _ in range(3):
        press(window, Key.Key_Left, Qt.KeyboardModifier.ControlModifier)
    assert window.header.word == "Wiping" and not window.feed.faults
    assert window.audit_bar.episodes.currentText() == "Episode 0: ok"
