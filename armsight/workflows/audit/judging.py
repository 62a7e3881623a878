"""Give a watched episode its verdict, its evidence and its labels."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from armsight.agent.audit_format import KINDS, RUNS, AuditedEpisode, AuditFinding
from armsight.agent.run_reader import Run
from armsight.calibration.observations.survey import spread
from armsight.geometry.arm import Arm
from armsight.recordings.episodes import Episode
from armsight.values import Progress
from armsight.workflows.audit import labels
from armsight.workflows.audit.backdrops import Backdrops
from armsight.workflows.audit.checks import camera, video
from armsight.workflows.audit.checks.baseline import SetBaseline
from armsight.workflows.audit.checks.examination import Examination, examine
from armsight.workflows.audit.checks.pairing import Pairing
from armsight.workflows.audit.evidence import EvidenceMaker
from armsight.workflows.audit.glance import glance_at, unreadable
from armsight.workflows.audit.setting import AuditSetting
from armsight.workflows.audit.watching import StationFile, WatchNotes
from armsight.workflows.batch.workers import Failure

ENOUGH_CHECKED = 0.5
"""An episode is `ok` only if more than this share of it was checked, as for a run."""
_SAMPLED_FRAMES = 20
_LOG_KINDS = {"log", "encoder"}
_DESPITE_A_MOVE = {"frozen", "stuck", "gap", "strays", "unreadable", "late", "early"}
"""A camera that has moved makes a good log misfit, but it causes none of these."""


@dataclass(frozen=True, kw_only=True)
class Case:
    """One episode, with what it is judged against."""

    episode: Episode
    record: AuditedEpisode
    """What is known of it so far."""
    station: StationFile
    baseline: SetBaseline
    usual_backdrops: Backdrops
    is_stray: bool
    failure: Failure | None
    """Why it could not be watched."""


def measure_baseline(setting: AuditSetting, job: tuple[StationFile, list[str]], progress: Progress) -> SetBaseline:
    """Find what is usual among the watched episodes that have these names."""
    station_file, names = job
    station = station_file.open()
    pairings = [WatchNotes.load(setting.out, name).pairing(Run(setting.out / RUNS / name), station) for name in names]
    return SetBaseline.of(station.arm, pairings)


def judge(setting: AuditSetting, case: Case, progress: Progress) -> AuditedEpisode:
    """Run all checks on an episode."""
    record = case.record
    elsewhere = []
    if case.is_stray:
        own = glance_at(setting, case.station.open().reading, case.episode, progress).backdrops
        elsewhere = list(camera.stands_elsewhere(case.usual_backdrops, own))
    if case.failure is not None:
        blamed = [unreadable("video", case.failure.message)] if case.failure.is_bad_input else []
        return concluded(replace(record, reason=case.failure.message), elsewhere or blamed)

    station = case.station.open()
    run = Run(setting.out / RUNS / record.name)
    notes = WatchNotes.load(setting.out, record.name)
    pairing = notes.pairing(run, station)
    examined = examine(pairing, case.baseline, run.faults, notes.traces, setting.riding)
    plain = plain_findings(setting, station.arm, notes, is_compared=run.tracked > ENOUGH_CHECKED * len(run))
    named = {(finding.kind, finding.nature) for finding in examined.findings}
    findings = [*examined.findings, *(finding for finding in plain if (finding.kind, finding.nature) not in named)]
    moves = _camera_findings(run, notes, pairing, elsewhere, findings)
    if any(move.camera in notes.watched for move in moves):
        findings = [finding for finding in findings if finding.kind == "video" or finding.nature in _DESPITE_A_MOVE]
    findings += moves

    maker = evidence_maker(setting, case.episode, notes, pairing, case.baseline, case.usual_backdrops)
    findings = [maker.with_evidence(finding, number) for number, finding in enumerate(_distinct(findings), 1)]
    movements = run.movements
    is_log_good = not any(one.kind in _LOG_KINDS or one.nature in ("slip", "rate") for one in findings)
    if is_log_good and examined.checked_share > ENOUGH_CHECKED:
        times = pairing.times + (examined.delay_s or case.baseline.delay_s or 0)
        logged = pairing.log.at(times.clip(*pairing.log.times[[0, -1]])) - case.baseline.wrong_zeros
        movements = labels.movements_from_both(station, pairing, logged, run.movements)
    record = replace(
        record,
        reason=_why_unchecked(run, examined),
        checked_share=round(examined.checked_share, 3),
        unchecked_joints=examined.unchecked_joints,
        delay_s=None if examined.delay_s is None else round(examined.delay_s, 3),
        misfit_mm=round(1000 * examined.misfit * station.arm.length, 1) if np.isfinite(examined.misfit) else None,
        novelty=labels.mean_novelty(movements),
        empty_picks=labels.empty_picks(movements),
        movements=tuple(movements),
    )
    return concluded(record, findings)


def concluded(record: AuditedEpisode, findings: Iterable[AuditFinding] = ()) -> AuditedEpisode:
    """Add findings to an episode's record, and give it the verdict that follows."""
    ranked = tuple(sorted([*record.findings, *findings], key=lambda finding: KINDS.index(finding.kind)))
    if ranked:
        return replace(record, findings=ranked, verdict="faulty")
    return replace(record, verdict="ok" if record.checked_share > ENOUGH_CHECKED else "unchecked")


def plain_findings(setting: AuditSetting, arm: Arm, notes: WatchNotes, is_compared: bool) -> list[AuditFinding]:
    """Run the checks that need no posture. `is_compared` says that the log was also set against postures."""
    findings: list[AuditFinding] = []
    for name, trace in notes.traces.items():
        findings += video.blind_spells(name, trace, rides=name in setting.riding)
    if notes.log is None:
        return [*findings, unreadable("log", notes.log_error)]
    traces = list(notes.traces.values())
    findings += video.idle_log(traces, arm, notes.log, is_compared)
    return [*findings, *video.log_gaps(notes.log, traces[0].times)]


def evidence_maker(
    setting: AuditSetting,
    episode: Episode,
    notes: WatchNotes,
    pairing: Pairing,
    baseline: SetBaseline,
    usual_backdrops: Backdrops,
) -> EvidenceMaker:
    """Prepare to gather an episode's evidence."""
    return EvidenceMaker(
        setting=setting,
        episode=episode,
        cameras=dict(zip(notes.watched, pairing.cameras, strict=True)),
        pairing=pairing,
        logged=pairing.logged(baseline.delay_s or 0) - baseline.offsets,
        usual_backdrops=usual_backdrops,
    )


def _camera_findings(
    run: Run,
    notes: WatchNotes,
    pairing: Pairing,
    elsewhere: Sequence[AuditFinding],
    others: Sequence[AuditFinding],
) -> list[AuditFinding]:
    """Join the tracker's word and the backdrops'.

    Large things that were moved can mislead a backdrop. So it is overruled where the arm is seen just as it is logged.
    Where both saw a move, the backdrop's comes first, since it is measured against the other episodes.
    """
    in_faults = list(notes.watched.values()) if len(notes.watched) > 1 else [""]
    cameras = dict(zip(in_faults, zip(notes.watched, pairing.cameras, strict=True), strict=True))
    fits = not _LOG_KINDS & {finding.kind for finding in others}
    sampled = [run.interpretation(int(frame)) for frame in spread(len(run), _SAMPLED_FRAMES)]
    sightings = Counter(name for seen in sampled if seen.posture for name in {link.camera for link in seen.links})
    followed = {own for name, (own, _) in cameras.items() if sightings[name] > ENOUGH_CHECKED * len(sampled)}
    dark = {finding.camera for finding in others if finding.nature == "dark"}
    tracked_moves = list(camera.moved_to_watch(run.faults, cameras))
    confirmed = {finding.camera for finding in tracked_moves if finding.nature == "moved"}
    findings = []
    for finding in elsewhere:
        # Other cameras can hold the posture right against one that has shifted.
        is_move = finding.nature == "moved" and (len(cameras) > 1 or finding.camera in confirmed)
        is_overruled = fits and finding.camera in followed and not is_move
        if not is_overruled and finding.camera not in dark:
            findings.append(finding)
    return [*findings, *tracked_moves]


def _distinct(findings: Iterable[AuditFinding]) -> list[AuditFinding]:
    """Keep the longest of the findings that say the same of the same thing."""
    same: dict[tuple[object, ...], list[AuditFinding]] = {}
    for finding in findings:
        same.setdefault((finding.kind, finding.nature, finding.joints, finding.camera), []).append(finding)
    kept = []
    for group in same.values():
        spans = [finding for finding in group if finding.start is not None]
        longest = max(spans or group, key=lambda finding: (finding.end or 0) - (finding.start or 0))
        more = f" It happens {len(spans)} times in this episode." if len(spans) > 1 else ""
        kept.append(replace(longest, message=longest.message + more))
    return kept


def _why_unchecked(run: Run, examined: Examination) -> str:
    if examined.checked_share > ENOUGH_CHECKED:
        return ""
    lost = np.flatnonzero(~run.frames["tracking"])
    if 2 * len(lost) < len(run):
        return f"Only {examined.checked_share:.0%} of it could be compared with the log."
    reasons = Counter(run.interpretation(int(frame)).reason for frame in lost[spread(len(lost), _SAMPLED_FRAMES)])
    return f"The arm was lost in {len(lost) / len(run):.0%} of the frames. {reasons.most_common(1)[0][0]}"
