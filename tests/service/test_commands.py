import csv
import json
from datetime import datetime

import pytest
from typer.testing import CliRunner

from armsight.cli import app
from armsight.errors import ArmsightError
from armsight.service.events.export import parse_time
from armsight.service.events.writer import LogWriter
from armsight.values import Fault, Movement

THEN = datetime(2026, 3, 1, 14, 3).timestamp()


def run(*arguments, client=None):
    connect = ["--connect", client.server.address] if client else []
    return CliRunner().invoke(app, [*map(str, arguments), *connect], catch_exceptions=False)


@pytest.fixture
def history(log):
    spans = [("Grasping", THEN - 1, THEN + 1), ("=cmd(), é", THEN + 1, THEN + 2), ("Grasping", THEN + 2, THEN + 6)]
    with LogWriter(log) as writer:
        fault = Fault(1, "encoder", "offset", ("a", "b"), THEN, THEN + 1, None, -0.5, "rad", "Joint a is off.")
        writer.append(THEN + 6, [Movement(*span) for span in spans], [fault])


def test_posture(live, scene):
    printed = json.loads(run("posture", "--json", client=live).stdout)
    assert printed["joints"] == pytest.approx(dict.fromkeys(scene.arm.joint_names, 0.4), abs=0.02)
    plain = run("posture", client=live)
    assert plain.exit_code == 0 and plain.stdout.count("unchecked") == len(scene.arm.joints)


def test_a_script_can_tell_that_there_is_no_posture(serve):
    result = run("posture", client=serve())
    assert result.exit_code == 3 and result.stdout.startswith("stale: ")


def test_history(history, serve):
    client = serve()
    assert run("history", "--at", "2026-03-01 14:03", client=client).stdout.split()[2:4] == ["14:02:59.0", "Grasping"]
    totals = run("history", "--since", "2026-03-01", "--totals", "--predicate", "Grasping", client=client)
    assert totals.stdout == "Grasping: 2 in 6.0 s, 3.00 s each\n"
    faults = run("history", "--since", "2026-03-01", "--faults", client=client)
    assert "Joint a is off.  (interrupted after 6.0 s)" in faults.stdout


def test_follow(history, serve, monkeypatch):
    def print_until_ctrl_c(line, flush):
        lines.append(json.loads(line))
        if len(lines) == 2:
            raise KeyboardInterrupt

    lines = []
    monkeypatch.setattr("armsight.cli.query.print", print_until_ctrl_c, raising=False)
    assert run("follow", "--after", 1, "--json", client=serve()).exit_code == 130
    assert [(line["sequence"], line["duration"]) for line in lines] == [(2, 1), (3, 4)]


def test_export_gives_the_same_from_the_server_and_from_the_file(history, serve, log, tmp_path):
    client, out = serve(), tmp_path / "a.JSONL"
    table = run("export", client=client).stdout
    assert table == run("export", "--log", log).stdout
    rows = list(csv.DictReader(table.splitlines()))
    assert [row["predicate"] for row in rows] == ["Grasping", "'=cmd(), é", "Grasping"]
    assert datetime.fromisoformat(rows[0]["start"]).timestamp() == THEN - 1
    (fault,) = csv.DictReader(run("export", "--faults", "--log", log).stdout.splitlines())
    assert (fault["joints"], fault["size"], fault["phase"]) == ("a b", "-0.5", "interrupted")
    run("export", "--out", out, "--until", "2026-03-01 14:03:02", client=client)
    assert [json.loads(line)["predicate"] for line in out.read_text().splitlines()] == ["Grasping", "=cmd(), é"]
    for target in [(out,), (log, "--replace")]:
        with pytest.raises(ArmsightError, match=r"exists already|one of the inputs"):
            run("export", "--log", log, "--out", *target)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("14:03", THEN),
        ("9:03", THEN - 5 * 3600),
        ("2026-03-01T14:03:00", THEN),
        ("2026-03-01 9:03", THEN - 5 * 3600),
        ("1970-01-01t01:00z", 3600),
        (" Today", datetime(2026, 3, 1).timestamp()),
        ("yesterday", datetime(2026, 2, 28).timestamp()),
        ("57m", THEN),
    ],
)
def test_times_as_people_type_them(text, expected):
    assert parse_time(text, now=datetime(2026, 3, 1, 15)) == expected


@pytest.mark.parametrize("text", ["01/03/2026", "1403", "2:03 pm", "25:00", "", "1772373780"])
def test_a_doubtful_time_is_refused(text):
    with pytest.raises(ArmsightError, match="is no time"):
        parse_time(text)


def test_a_predicate_is_found_in_any_case_and_an_unknown_one_is_refused(history, log, serve):
    for command, server in ((("export", "--log", log), None), (("history", "--since", "2026-03-01"), serve())):
        assert run(*command, "--predicate", "gRASPING", client=server).stdout.count("Grasping") == 2
        with pytest.raises(ArmsightError, match=r"no predicate 'Graspin'.*Grasping"):
            run(*command, "--predicate", "Graspin", client=server)


def test_an_export_never_replaces_a_log(history, log, serve):
    with pytest.raises(ArmsightError, match="never replaced"):
        run("export", "--out", log, "--replace", client=serve())
