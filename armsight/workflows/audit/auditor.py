"""The stages of an audit. Each hands its episodes to the workers, and keeps only a few numbers of each."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from armsight.agent.audit_format import CAMERAS, RUNS, WORK, AuditedEpisode, AuditedPlacement, AuditFinding
from armsight.agent.run_reader import Run
from armsight.agent.station import MAPPING
from armsight.calibration.observations.survey import spread
from armsight.errors import ArmsightError
from armsight.geometry.arm import Arm
from armsight.geometry.transforms import invert
from armsight.recordings.camera_file import write_camera
from armsight.recordings.camera_names import camera_name
from armsight.recordings.episodes import Episode
from armsight.recordings.joint_log.log_reading import LogReading
from armsight.recordings.joint_log.mapping_writer import mapping_text
from armsight.storage import write_atomically
from armsight.values import Progress
from armsight.workflows.audit import set_findings, teaching
from armsight.workflows.audit.calibrating import LoneResult, calibrate_alone, joint_readings
from armsight.workflows.audit.checks import camera
from armsight.workflows.audit.checks.baseline import SetBaseline
from armsight.workflows.audit.checks.lone import LoneBaseline
from armsight.workflows.audit.glance import glance_at
from armsight.workflows.audit.judging import Case, concluded, evidence_maker, judge, measure_baseline
from armsight.workflows.audit.placements import CameraPlacement, Member, PlacementSorter, strays_among
from armsight.workflows.audit.setting import AuditSetting
from armsight.workflows.audit.watching import StationFile, WatchNotes, watch_episode
from armsight.workflows.batch.workers import Failure, Workers

_BASELINE_EPISODES = 60
"""Medians over so many are exact enough."""
_OTHER_PLACEMENT = 2.5
"""A station that misfits so many times worse than elsewhere was taught for another placement."""
_HOPELESS = 8
"""If calibration alone is refused for so many episodes and accepted for none, the cause is common to all."""


@dataclass(eq=False)
class Cohort:
    """The episodes of one placement, and what has been found for them."""

    placement: CameraPlacement
    about: AuditedPlacement
    station: StationFile | None = None
    baseline: SetBaseline | None = None
    host: "Cohort | None" = None
    """For strays, the largest cohort, which they are judged against."""

    @property
    def reading(self) -> LogReading:
        """The station's reading, with the zeros that it leaves wrong mended."""
        assert self.station is not None and self.baseline is not None
        station = self.station.open()
        reading = station.reading if station.reading.found else LogReading.plain(station.arm)
        zeros = self.baseline.wrong_zeros.tolist()
        found = [replace(one, offset=one.offset - zero) for one, zero in zip(reading.found, zeros, strict=True)]
        return replace(reading, found=tuple(found))


class RecordFile:
    """Keeps the episodes' records on disk, in whatever order they come."""

    def __init__(self, file: BinaryIO, count: int) -> None:
        self._file = file
        self._places = np.zeros(count, np.int64)

    def __setitem__(self, number: int, record: AuditedEpisode) -> None:
        self._places[number] = self._file.seek(0, 2)
        self._file.write(record.to_line().encode())

    def __getitem__(self, number: int) -> AuditedEpisode:
        self._file.seek(self._places[number])
        return AuditedEpisode.from_line(self._file.readline())

    def __iter__(self) -> Iterator[AuditedEpisode]:
        return (self[number] for number in range(len(self._places)))


class Auditor:
    """Takes a data set's episodes through the stages, in the order of the methods below."""

    def __init__(
        self, setting: AuditSetting, arm: Arm, episodes: Sequence[Episode], workers: Workers, progress: Progress
    ) -> None:
        self._setting = setting
        self._arm = arm
        self._episodes = episodes
        self._workers = workers
        self._progress = progress
        self._file = tempfile.TemporaryFile(dir=setting.out / WORK)  # noqa: SIM115 (`close` does.)
        self.records = RecordFile(self._file, len(episodes))
        self.cohorts: list[Cohort] = []
        self.findings: list[AuditFinding] = []
        self._usual_alone: tuple[LogReading, float] | None = None

    def close(self) -> None:
        """Drop the records."""
        self._file.close()

    def group(self, taught: LogReading | None) -> None:
        """Look at each episode, and sort them by where their cameras stand."""
        sorter = PlacementSorter()
        glances = self._map(partial(glance_at, self._setting, taught), self._episodes, "Looking at the episodes")
        for number, (episode, glance) in enumerate(zip(self._episodes, glances, strict=True)):
            record = self._setting.blank(episode)
            if isinstance(glance, Failure):
                self.records[number] = replace(record, reason=glance.message)
                continue
            record = concluded(replace(record, seconds=round(glance.seconds, 2)), glance.findings)
            if glance.backdrops:
                placement = sorter.add(number, glance.seconds, glance.digest, glance.backdrops)
                record = replace(record, placement=placement.number)
            self.records[number] = record
        for placement in sorter.placements:
            first = self._key(placement.members[0])
            about = AuditedPlacement(number=placement.number, episodes=len(placement.members), first_episode=first)
            self.cohorts.append(Cohort(placement, about))
        strays = set(strays_among(sorter.placements))
        largest = max(self.cohorts, key=lambda cohort: cohort.about.episodes, default=None)
        for cohort in self.cohorts:
            cohort.host = largest if cohort.placement in strays else None

    def use_station(self, folder: Path) -> None:
        """Watch all episodes with the user's station."""
        station = StationFile.at(folder)
        for cohort in self._settled:
            cohort.station = station
            cohort.about = replace(cohort.about, station=str(folder))

    def teach(self, weights: str | None, effort: float) -> None:
        """Teach a station for each placement that has enough footage, unless an earlier audit has."""
        out = self._setting.out
        count = sum(len(cohort.placement.members) for cohort in self.cohorts)
        worthy = [cohort for cohort in self._settled if teaching.is_worth_teaching(cohort.placement, count)]
        lessons = {cohort: teaching.earlier_lesson(out, cohort.placement) for cohort in worthy}
        chosen = self._choose([cohort for cohort, lesson in lessons.items() if lesson is None])
        jobs = [
            (cohort.about.number, [self._episodes[one.number] for one in members], [one.digest for one in members])
            for cohort, members in chosen.items()
        ]
        work = teaching.TeachJob(setting=self._setting, arm=self._arm, weights=weights, effort=effort)
        results = list(self._map(work, jobs, "Teaching"))
        if results and all(isinstance(result, Failure) for result in results) and not any(lessons.values()):
            raise ArmsightError(results[0].message)
        for cohort, result in zip(chosen, results, strict=True):
            lessons[cohort] = teaching.Lesson([], result.message) if isinstance(result, Failure) else result
        for cohort, lesson in lessons.items():
            if lesson is not None:
                self._take(cohort, lesson)

    def watch_and_judge(self) -> None:
        """Watch the episodes that have a station, find what is usual for each placement, and judge them by it."""
        setting = self._setting
        watched = [cohort for cohort in self.cohorts if (cohort.host or cohort).station]
        members = [(cohort, member) for cohort in watched for member in cohort.placement.members]
        jobs = ((self._episodes[one.number], one.digest, (cohort.host or cohort).station) for cohort, one in members)
        results = self._map(partial(watch_episode, setting), jobs, "Watching the episodes", len(members))
        failures = {one.number: result for (_, one), result in zip(members, results, strict=True) if result}

        if failures and len(failures) == len(members):
            raise ArmsightError(next(iter(failures.values())).message)
        self._measure_baselines([cohort for cohort in watched if cohort.station], failures)

        members = [(cohort, member) for cohort, member in members if (cohort.host or cohort).station]
        cases = (self._case(cohort, member, failures.get(member.number)) for cohort, member in members)
        verdicts = self._map(partial(judge, setting), cases, "Judging the episodes", len(members))
        for (cohort, member), record in zip(members, verdicts, strict=True):
            self._keep(member, record)
            cohort.about = replace(cohort.about, method="stray" if cohort.host else "station")

    def calibrate_the_rest(self) -> None:
        """Audit the episodes that have no station by calibration alone, and set them against each other."""
        rest = [cohort for cohort in self.cohorts if not (cohort.host or cohort).station]
        members = [(cohort, member) for cohort in rest for member in cohort.placement.members]
        trial = [members[index] for index in spread(len(members), _HOPELESS)]
        others = [one for one in members if one not in trial]
        results = self._calibrate(trial, "Calibrating episodes alone")
        if results:
            results |= self._calibrate(others, "Calibrating more episodes alone")
        else:
            reason = f"It was not tried, since calibration was refused for {len(trial)} other episodes in turn."
            for _, member in others:
                self._keep(member, Failure(reason))
        if not results:
            return
        delays = [self.records[number].delay_s or 0.0 for number in results]
        found = list(results.values())
        usual = LoneBaseline(self._arm, delays, [one.reading for one in found], [one.middles for one in found])
        for (number, result), delay in zip(results.items(), delays, strict=True):
            findings = usual.departures(delay, result.reading, result.middles)
            self.records[number] = concluded(self.records[number], findings)
        reading = found[usual.most_usual].log_reading
        if reading is not None and not self._hosts:
            self._usual_alone = reading, usual.delay_s
            zeros = set_findings.zeros_finding(self._arm, reading.sentences)
            self.findings += [zeros, set_findings.delay_finding(usual.delay_s)]

    def conclude(self) -> Iterator[AuditedEpisode]:
        """Complete the data set's findings, and give the episodes' records without those."""
        hosts = self._hosts
        if hosts:
            self.findings[:0] = self._zeros_and_delay(hosts[0])
            self.findings += set_findings.other_placements(self._arm, hosts[0].about, [one.about for one in hosts[1:]])
        settled = self._settled
        backdrops = [cohort.placement.backdrops for cohort in settled[:2]]
        first_move = next(camera.stands_elsewhere(*backdrops), None) if len(settled) == 2 else None
        self.findings += set_findings.moved_finding([cohort.about for cohort in settled], first_move)
        shared = set_findings.SharedFindings()
        for record in self.records:
            shared.count(record)
        self.findings += shared.findings()
        return map(shared.without_shared, self.records)

    def correction_of(self, record: AuditedEpisode) -> tuple[LogReading, float] | None:
        """Give the reading and the usual delay of an episode's placement, or else the data set's, if any is known."""
        hosts = self._hosts
        own = [cohort for cohort in hosts if cohort.about.number == record.placement]
        return next(((cohort.reading, cohort.about.delay_s or 0.0) for cohort in own or hosts), self._usual_alone)

    @property
    def _hosts(self) -> list[Cohort]:
        """The cohorts whose station follows their episodes, the largest first."""
        hosts = [cohort for cohort in self.cohorts if cohort.baseline and cohort.baseline.misfit]
        return sorted(hosts, key=lambda cohort: -cohort.about.episodes)

    @property
    def _settled(self) -> list[Cohort]:
        return [cohort for cohort in self.cohorts if cohort.host is None]

    def _key(self, member: Member) -> int | str:
        return self._setting.key(self._episodes[member.number])

    def _map(self, work: Callable, items: Iterable, stage: str, total: int | None = None) -> Iterator[Any]:
        total = len(items) if isinstance(items, Sequence) else total or 0
        return self._workers.map(work, items, total, stage, self._progress)

    def _keep(self, member: Member, result: AuditedEpisode | Failure) -> None:
        if isinstance(result, Failure):
            result = replace(self.records[member.number], reason=result.message)
        self.records[member.number] = result

    def _choose(self, cohorts: list[Cohort]) -> dict[Cohort, list[Member]]:
        candidates = [(cohort, member) for cohort in cohorts for member in teaching.candidates(cohort.placement)]
        episodes = [self._episodes[member.number] for _, member in candidates]
        results = self._map(partial(teaching.screen, self._setting, self._arm), episodes, "Choosing what to teach from")
        screened: dict[Cohort, list[tuple[Member, teaching.Screening]]] = {}
        for (cohort, member), screening in zip(candidates, results, strict=True):
            if not isinstance(screening, Failure):
                screened.setdefault(cohort, []).append((member, screening))
        return {cohort: teaching.choose(own) for cohort, own in screened.items()}

    def _take(self, cohort: Cohort, lesson: teaching.Lesson) -> None:
        number = cohort.about.number
        if lesson.refusal:
            message = f"No station could be taught for placement {number}: {lesson.refusal}"
            self.findings.append(AuditFinding(kind="camera", nature="uncalibrated", message=message))
            return
        folder = teaching.station_folder(self._setting.out, number)
        cohort.station = StationFile.at(folder)
        keys = {member.digest: self._key(member) for member in reversed(cohort.placement.members)}
        cohort.about = replace(
            cohort.about,
            station=folder.relative_to(self._setting.out).as_posix(),
            taught_from=tuple(keys[digest] for digest in lesson.digests),
        )

    def _measure_baselines(self, cohorts: list[Cohort], failures: dict[int, Failure]) -> None:
        """Find what is usual in each cohort. One that shares a station, which fits another far better, loses it."""
        samples = [(cohort.station, self._sample(cohort, failures)) for cohort in cohorts]
        baselines = self._map(partial(measure_baseline, self._setting), samples, "Finding what is usual")
        misfits: dict[StationFile | None, float] = {}
        measured = {}
        for cohort, baseline in zip(cohorts, baselines, strict=True):
            if isinstance(baseline, Failure):
                raise ArmsightError(f"Placement {cohort.about.number} could not be judged. {baseline.message}")
            measured[cohort] = baseline
            misfits[cohort.station] = min(misfits.get(cohort.station, np.inf), baseline.misfit or np.inf)
        for cohort, baseline in measured.items():
            if (baseline.misfit or np.inf) > _OTHER_PLACEMENT * misfits[cohort.station]:
                cohort.station = None
                cohort.about = replace(cohort.about, station=None)
            else:
                cohort.baseline = baseline
                self._describe(cohort)

    def _sample(self, cohort: Cohort, failures: dict[int, Failure]) -> list[str]:
        numbers = [member.number for member in cohort.placement.members if member.number not in failures]
        return [self._episodes[numbers[index]].name for index in spread(len(numbers), _BASELINE_EPISODES)]

    def _describe(self, cohort: Cohort) -> None:
        """Write a watched placement's cameras and its reading, and note them."""
        assert cohort.station is not None and cohort.baseline is not None
        if not cohort.baseline.misfit:  # The station follows none of its episodes, so it tells nothing of them.
            return
        station = cohort.station.open()
        folder = f"{CAMERAS}/placement-{cohort.about.number}"
        files = {}
        for taught in station.cameras:
            name = taught.name or camera_name(station.reading.image or self._setting.cameras[0])
            files[name] = f"{folder}/{name}.yaml"
            position = invert(taught.camera.pose)[:3, 3].round(5)
            notes = {"base_frame": self._arm.links[0].name, "camera_position_in_base": position}
            write_camera(self._setting.out / files[name], taught.camera, **notes)
        write_atomically(self._setting.out / folder / MAPPING, mapping_text(cohort.reading, self._arm))
        cohort.about = replace(
            cohort.about,
            cameras=files,
            reading=joint_readings(self._arm, cohort.reading),
            delay_s=cohort.baseline.delay_s and round(cohort.baseline.delay_s, 3),
            misfit_mm=round(1000 * cohort.baseline.misfit * self._arm.length, 1),
        )

    def _case(self, cohort: Cohort, member: Member, failure: Failure | None) -> Case:
        host = cohort.host or cohort
        assert host.station is not None and host.baseline is not None
        return Case(
            episode=self._episodes[member.number],
            record=self.records[member.number],
            station=host.station,
            baseline=host.baseline,
            usual_backdrops=host.placement.backdrops,
            is_stray=cohort.host is not None,
            failure=failure,
        )

    def _calibrate(self, members: list[tuple[Cohort, Member]], stage: str) -> dict[int, LoneResult]:
        """Calibrate episodes, keep their records, and give the results of those that were not refused."""
        jobs = ((self._episodes[one.number], one.digest, self.records[one.number]) for _, one in members)
        results = self._map(partial(calibrate_alone, self._setting, self._arm), jobs, stage, len(members))
        calibrated = {}
        for (cohort, member), result in zip(members, results, strict=True):
            self._keep(member, result if isinstance(result, Failure) else result.record)
            if cohort.host is not None:
                moved = camera.stands_elsewhere(cohort.host.placement.backdrops, cohort.placement.backdrops)
                self.records[member.number] = concluded(self.records[member.number], moved)
            if isinstance(result, Failure) or result.camera_file is None:
                continue
            calibrated[member.number] = result
            if cohort.about.method == "none":
                cohort.about = replace(
                    cohort.about,
                    method="calibration",
                    cameras={camera_name(self._setting.cameras[0]): result.camera_file},
                    reading=result.reading,
                    delay_s=result.record.delay_s,
                )
        return calibrated

    def _zeros_and_delay(self, cohort: Cohort) -> list[AuditFinding]:
        """Tell a placement's zeros, with a frame in which the corrected log fits, and its delay."""
        assert cohort.station is not None and cohort.baseline is not None
        station = cohort.station.open()
        good = next((one for one in cohort.placement.members if self.records[one.number].verdict == "ok"), None)
        zeros = set_findings.zeros_finding(self._arm, station.reading.sentences, cohort.baseline.wrong_zeros)
        if good is not None:
            episode = self._episodes[good.number]
            notes = WatchNotes.load(self._setting.out, episode.name)
            pairing = notes.pairing(Run(self._setting.out / RUNS / episode.name), station)
            maker = evidence_maker(self._setting, episode, notes, pairing, cohort.baseline, {})
            zeros = replace(zeros, evidence=maker.with_evidence(replace(zeros, joints=()), "zeros").evidence)
        delay = cohort.baseline.delay_s
        return [zeros] if delay is None else [zeros, set_findings.delay_finding(delay)]
