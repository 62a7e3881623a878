import json

import pytest

from armsight.workflows.servo.studies import handoff, neural, published, uncalibrated


@pytest.mark.parametrize(
    ("study", "keys", "figures"),
    [
        (
            handoff,
            {"test_r", "worst_output_r", "in_view_pct", "supervisor_converged_pct", "supervisor_mean_switches"},
            4,
        ),
        (neural, {"test_r", "pseudo_inverse_converged_pct"}, 6),
        (uncalibrated, {"median_steps", "plain_median_steps", "particles"}, 3),
    ],
    ids=["handoff", "neural", "uncalibrated"],
)
def test_a_small_study_converges_and_writes_its_report(study, keys, figures, tmp_path, monkeypatch):
    monkeypatch.setattr(published, "BY_SIZE", {units: published.BY_SIZE[units] for units in (8, 26)})
    monkeypatch.setattr(handoff, "NETWORKS", {name: handoff.NETWORKS[name] for name in published.NETWORKS})
    monkeypatch.setattr(handoff.samples, "COUNT", 400)
    study.run(tmp_path, seed=1, count=2)
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert keys <= summary.keys() and summary["converged_pct"] == 100
    assert (tmp_path / "report.md").read_text().count(".png)") == len(list(tmp_path.glob("*.png"))) == figures
