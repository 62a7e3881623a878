import json

import cv2

from armsight.workflows.servo.studies.reach import run


def test_the_study_measures_each_learner_and_does_not_flatter_a_beginner(tmp_path):
    summary = run(tmp_path, seed=1, episodes=12, targets=2)
    assert json.loads((tmp_path / "summary.json").read_text()) == summary
    assert summary["reached_pct"] == summary["learners"]["q-learning"]["reached_pct"] < 99
    assert summary["positions_m"]["far left"] == [0.6, 0.25, 0.05]
    for learner in summary["learners"].values():
        assert learner["episodes_to_99_pct"] is None
        assert all(at["reached"] == (at["error_mm"] <= summary["tolerance_mm"]) for at in learner["positions"].values())
    assert "missed" in (tmp_path / "report.md").read_text()
    assert all(cv2.imread(str(tmp_path / name)).std() > 5 for name in ("learning_curves.png", "positions.png"))
