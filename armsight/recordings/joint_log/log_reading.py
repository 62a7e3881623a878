"""How a station's logs are read: what teaching found, and to which columns of a later log it applies.

The correction belongs to the columns that it was found on. A later column gets it in two cases:

- It is the taught column, with the mapping of teaching, with only a unit, or with nothing said of it.
- It has the joint's own name, and teaching was told how its column goes to the URDF's names and units. This is what
  `record` saves, and what a program reports to the service.

Any other column is taken as it is, and so is one for which another mapping states a sign, scale or offset. That is why
nothing is corrected twice.
"""

import math
from collections.abc import Collection, Sequence
from collections.abc import Mapping as Lookup
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from armsight.geometry.arm import Arm
from armsight.recordings.joint_log.column_names import is_same_column, names_joint
from armsight.recordings.joint_log.correction import Convention, Correction
from armsight.recordings.joint_log.findings import say_findings
from armsight.recordings.joint_log.mapping import Mapping
from armsight.recordings.joint_log.raw_log import RawLog
from armsight.recordings.joint_log.sources import LACKING, Source, Sources, find_sources
from armsight.recordings.text.units import UNITS
from armsight.values import Array

if TYPE_CHECKING:
    from armsight.recordings.recording import Recording


@dataclass(frozen=True, kw_only=True)
class LogReading:
    """The empty reading corrects nothing."""

    given: Sources = ()
    """How the names and the mapping said that each joint is read."""
    units: tuple[float | None, ...] = ()
    """The radians or metres in one unit of each of those columns, where it has a unit."""
    found: Sources = ()
    """How each joint is read in truth."""
    time: str | None = None
    time_unit: float | None = None
    ignore: tuple[str, ...] = ()
    """These three are the mapping's."""
    image: str | None = None
    """The data set's camera."""
    sentences: tuple[str, ...] = ()
    """What was found, for the user."""

    @classmethod
    def of(
        cls, arm: Arm, recordings: Sequence["Recording"], correction: Correction, convention: Convention | None = None
    ) -> "LogReading":
        """Join the recordings' first reading with the `correction` from their loaded values to the URDF's angles.

        The sentences say how that differs from `convention`, which by default is the likeliest.
        """
        first = recordings[0].reading or cls._plain(arm)
        convention = convention or next(iter(recordings[0].conventions), None)
        expected = _corrected(first.found, convention.correction) if convention else first.found
        found = _corrected(first.found, correction)
        loaded = np.concatenate([recording.log.joints for recording in recordings])
        ends = np.array([np.fmin.reduce(loaded), np.fmax.reduce(loaded)])
        logged = (ends - [source.offset for source in first.found]) / [source.gain or 1 for source in first.found]
        sentences = say_findings(arm, convention, expected, found, correction.sources, logged)
        units = tuple(_unit(given, source) for given, source in zip(first.given, expected, strict=True))
        return replace(first, units=units, found=found, sentences=(*first.sentences, *sentences))

    @classmethod
    def _plain(cls, arm: Arm) -> Self:
        sources = tuple(Source(column=name) for name in arm.joint_names)
        return cls(given=sources, found=sources)

    def sources(
        self, raw: RawLog, arm: Arm, mapping: Mapping, *, guess: bool = False, partial: bool = False
    ) -> tuple[Sources, bool]:
        """Do as `find_sources` for a later log, with the correction where it applies."""
        mapping = replace(mapping, ignore=(*mapping.ignore, *self.ignore))
        taught = self._columns_among(raw.columns, arm)
        later, is_ordered = find_sources(raw, arm, mapping, taught=taught, guess=guess, partial=partial)
        return self._with_correction(later, arm), is_ordered

    def positions(self, reported: Lookup[str, float], arm: Arm) -> Array:
        """Bring one reading to the URDF's angles. Joints that it lacks are NaN.

        It has the URDF's names with radians or metres, or else the taught log's names with that log's units.
        """
        sources = _sources_of_names(self, frozenset(reported), arm)
        return np.array([one.apply(np.array(reported[one.column])) if one.column else math.nan for one in sources])

    def names(self, arm: Arm) -> tuple[str, ...]:
        """List the names under which `positions` takes readings."""
        return tuple(dict.fromkeys([*arm.joint_names, *(source.column for source in self.given if source.column)]))

    def to_dict(self) -> dict[str, Any]:
        """Give what a station stores. The fields' names are its format."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Undo `to_dict`."""
        fields = dict(stored)
        for key in ("units", "ignore", "sentences"):
            fields[key] = tuple(stored[key])
        for key in ("given", "found"):
            fields[key] = tuple(Source(**one | {"wrap": one["wrap"] and tuple(one["wrap"])}) for one in stored[key])
        return cls(**fields)

    def _columns_among(self, names: Collection[str], arm: Arm) -> list[str | None]:
        """Give each joint's taught column, where a later log has it. Those with a joint's name are found by it."""
        columns = [source.column for source in self.given] or [None] * len(arm.joints)
        # A log that counts from joint0 has joint1 for its second joint, and one without joint0 for its first.
        is_whole = all(columns[index] in names for index in arm.chain_joints)
        is_shifted = is_whole and not any(source.is_renamed for source in self.given)
        return [name if name in names and (is_shifted or name not in arm.joint_names) else None for name in columns]

    def _with_correction(self, later: Sources, arm: Arm) -> Sources:
        if not self.given:
            return later
        slots = {source.column: slot for slot, source in enumerate(self.given) if source.column}
        sources = list(later)
        for index, found in enumerate(self.found):
            is_taught = self._step_to_taught(index, later[index], arm) is not None
            if later[index].is_stated and not is_taught:
                continue
            # Teaching may have found the joint in another joint's column, and the mapping may since say so too.
            slot = index if found.column == self.given[index].column else slots.get(found.column or "", index)
            step = self._step_to_taught(slot, later[index if later[index].column == found.column else slot], arm)
            if step is not None and found.column is not None:
                sources[index] = _chained(step, found)
            elif is_taught:
                sources[index] = LACKING
        return tuple(sources)

    def _step_to_taught(self, slot: int, later: Source, arm: Arm) -> Source | None:
        """Find how a later column goes to the values of the taught one, or None if it holds something else."""
        given = self.given[slot]
        unit = self.units[slot]
        joint = arm.joint_names[slot]
        if given.column is None or later.column is None or not given.gain:
            return None
        is_same = is_same_column(later.column, given.column)
        if later.is_stated:
            is_repeated = np.allclose([later.gain, later.offset], [given.gain, given.offset], rtol=1e-6, atol=1e-9)
            return Source(column=later.column) if is_same and given.is_stated and is_repeated else None
        has_own_name = is_same_column(later.column, joint) if is_same else _is_named(later, joint)
        was_in_radians = all(self.units[index] == 1 for index in arm.chain_joints if self.given[index].column)
        was_told = given.is_stated or given.unit is not None or (was_in_radians and _is_named(given, joint))
        if has_own_name and was_told:
            return Source(column=later.column, gain=later.gain / given.gain, offset=-given.offset / given.gain)
        if is_same:
            return Source(column=later.column, gain=later.unit / unit if later.unit and unit else 1.0)
        return None


def _is_named(source: Source, joint: str) -> bool:
    """Tell whether a column's name, or a mapping, says which joint it holds."""
    return source.is_renamed or names_joint(source.column or "", joint)


@lru_cache(maxsize=16)
def _sources_of_names(reading: LogReading, names: frozenset[str], arm: Arm) -> Sources:
    """Readings arrive up to a thousand times a second, under the same few sets of names."""
    taught = reading._columns_among(names, arm)
    later = []
    for name, column in zip(map(str.strip, arm.joint_names), taught, strict=True):
        if column not in (None, name):
            later.append(Source(column=column))
        elif column == name or (name in names and name not in taught):
            later.append(Source(column=name, unit=1.0))
        else:
            later.append(LACKING)
    return reading._with_correction(tuple(later), arm)


def _corrected(loaded: Sources, correction: Correction) -> Sources:
    return tuple(
        replace(loaded[slot], gain=float(gain * loaded[slot].gain), offset=float(gain * loaded[slot].offset + offset))
        for slot, gain, offset in zip(correction.sources, correction.gains, correction.offsets, strict=True)
    )


def _chained(step: Source, found: Source) -> Source:
    """Make the source that does `step` and then `found`."""
    wrap = found.wrap and ((found.wrap[0] - step.offset) / step.gain, (found.wrap[1] - step.offset) / step.gain)
    offset = found.gain * step.offset + found.offset
    return Source(column=step.column, gain=found.gain * step.gain, offset=offset, wrap=wrap, unit=1.0, is_stated=True)


def _unit(given: Source, expected: Source) -> float | None:
    """The unit that was named, or else the one that the chosen convention has."""
    if given.unit is not None and not expected.is_share:
        return given.unit
    units = {unit.in_si for unit in UNITS.values()}
    return next((unit for unit in units if math.isclose(unit, abs(expected.gain), rel_tol=1e-9)), None)
