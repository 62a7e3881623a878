"""Apply the correction that teaching found to the logs that a station is given later.

Teaching leaves two `Source`s for each joint. The *given* one is what the log's names and the mapping said, and its
column is the *taught column*. The *found* one is what the pictures showed to be true. For example, `elbow [deg]`
is given as degrees, and found to be degrees with a zero that is 9 too low.

The correction belongs to the taught column. So a later column is read in two steps: first its values are converted to
those that the taught column would have held, and then the found source is applied. The first step depends on what the
later column is:

1. A mapping states its sign, scale or offset. If that is the mapping of teaching, on the taught column, the values are
   the taught ones already. Any other mapping is the user's own correction, and nothing is added to it.
2. It has the joint's own name, and teaching was told how to bring its column to the URDF's name and unit. It then holds
   values that went through the given source, which is undone. `record` saves such columns, and programs report them to
   the service.
3. It is the taught column, perhaps in another unit, which is converted.

Any other column holds something else, and is taken as it is. That is why nothing is corrected twice.
"""

import math
from collections.abc import Collection
from collections.abc import Mapping as Lookup
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any, Self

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


@dataclass(frozen=True, kw_only=True)
class LogReading:
    """How a station reads joint logs. `LogReading()` corrects nothing. A station stores the fields by their names."""

    given: Sources = ()
    """How the names and the mapping said that each joint is read."""
    units: tuple[float | None, ...] = ()
    """The radians or metres in one unit of each taught column, where it has a unit."""
    found: Sources = ()
    """How each joint is read in truth. Its column may be the one that was given for another joint."""
    time: str | None = None
    """The time column that the mapping of teaching named."""
    time_unit: float | None = None
    """The seconds in the unit that it named for that column."""
    ignore: tuple[str, ...] = ()
    """The columns that it said are no joints."""
    image: str | None = None
    """The data set's camera."""
    sentences: tuple[str, ...] = ()
    """What was found, for the user."""

    @classmethod
    def plain(cls, arm: Arm) -> Self:
        """Make the reading of a log that has the URDF's names and units."""
        sources = tuple(Source(column=name) for name in arm.joint_names)
        return cls(given=sources, found=sources)

    def corrected(self, arm: Arm, loaded: Array, correction: Correction, convention: Convention | None) -> Self:
        """Add the correction that calibration found to a first reading.

        Args:
            arm: The arm.
            loaded: The teaching logs' rows as this reading loaded them, shaped (rows, joints).
            correction: From those values to the URDF's angles.
            convention: The one that calibration started from. The sentences say how the truth differs from it.
        """
        expected = _after(self.found, convention.correction) if convention else self.found
        found = _after(self.found, correction)
        loaded_ends = np.array([np.fmin.reduce(loaded), np.fmax.reduce(loaded)])
        offsets = [source.offset for source in self.found]
        gains = [source.gain or 1 for source in self.found]
        logged_ends = (loaded_ends - offsets) / gains
        sentences = say_findings(arm, convention, expected, found, correction.sources, logged_ends)
        units = tuple(map(_taught_unit, self.given, expected))
        return replace(self, units=units, found=found, sentences=(*self.sentences, *sentences))

    def sources(
        self, raw: RawLog, arm: Arm, mapping: Mapping, *, guess: bool = False, partial: bool = False
    ) -> tuple[Sources, bool]:
        """Find each joint's source in a later log as `find_sources` does, with the correction where it applies."""
        mapping = replace(mapping, ignore=(*mapping.ignore, *self.ignore))
        taught = self._taught_columns_among(raw.columns, arm)
        later, is_ordered = find_sources(raw, arm, mapping, taught=taught, guess=guess, partial=partial)
        return self._with_correction(later, arm), is_ordered

    def positions(self, reported: Lookup[str, float], arm: Arm) -> Array:
        """Bring one report of the joints to the URDF's angles. Joints that it lacks are NaN.

        It has the URDF's names with radians or metres, or else the taught log's names with that log's units.
        """
        sources = _sources_of_report(self, frozenset(reported), arm)
        return np.array([one.apply(np.array(reported[one.column])) if one.column else math.nan for one in sources])

    def names(self, arm: Arm) -> tuple[str, ...]:
        """List the names that `positions` understands."""
        taught = [source.column for source in self.given if source.column]
        return tuple(dict.fromkeys([*arm.joint_names, *taught]))

    def to_dict(self) -> dict[str, Any]:
        """Convert to plain values, for storing."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        """Restore a reading from what `to_dict` gave."""
        fields = dict(stored)
        for key in ("units", "ignore", "sentences"):
            fields[key] = tuple(stored[key])
        for key in ("given", "found"):
            fields[key] = tuple(map(Source.from_dict, stored[key]))
        return cls(**fields)

    def _taught_columns_among(self, names: Collection[str], arm: Arm) -> list[str | None]:
        """Give each joint's taught column where a later log has it, and None where it is to be found by name.

        A taught column may have another joint's name: in a log that counts from `joint0`, `joint1` is the second joint.
        Such a column is believed only if the later log has all the others too, and no mapping had renamed them.
        """
        columns = [source.column for source in self.given] or [None] * len(arm.joints)
        has_all = all(columns[index] in names for index in arm.chain_joints)
        is_same_layout = has_all and not any(source.is_renamed for source in self.given)
        believed = names if is_same_layout else set(names) - set(arm.joint_names)
        return [column if column in believed else None for column in columns]

    def _with_correction(self, later: Sources, arm: Arm) -> Sources:
        if not self.given:
            return later
        return tuple(self._corrected_source(joint, later, arm) for joint in range(len(later)))

    def _corrected_source(self, joint: int, later: Sources, arm: Arm) -> Source:
        """Choose how to read one joint from a later log, of which `later` is what its names and mapping say."""
        own = later[joint]
        found = self.found[joint]
        is_taught_column = self._to_taught_values(joint, own, arm) is not None
        if own.is_stated and not is_taught_column:
            return own  # The user has corrected it.

        # Teaching may have found the joint in the column of another. The later mapping may say so too, or not.
        owner = self._given_owner(joint)
        holder = own if own.column == found.column else later[owner]
        to_taught = self._to_taught_values(owner, holder, arm)
        if to_taught is not None and found.column is not None:
            return _chained(to_taught, found)
        # Teaching showed that its own column does not hold this joint, and no other does here.
        return LACKING if is_taught_column else own

    def _given_owner(self, joint: int) -> int:
        """Find the joint for which the column was given that this joint was found in. Usually it is the same."""
        column = self.found[joint].column
        if column == self.given[joint].column:
            return joint
        owners = {source.column: owner for owner, source in enumerate(self.given) if source.column}
        return owners.get(column or "", joint)

    def _to_taught_values(self, joint: int, later: Source, arm: Arm) -> Source | None:
        """Find how a later column converts to a joint's taught one, or None if it holds something else.

        The three cases are those of the module's docstring.
        """
        given = self.given[joint]
        if given.column is None or later.column is None or not given.gain:
            return None
        is_taught_column = is_same_column(later.column, given.column)

        if later.is_stated:
            is_alike = np.allclose([later.gain, later.offset], [given.gain, given.offset], rtol=1e-6, atol=1e-9)
            is_mapping_of_teaching = is_taught_column and given.is_stated and is_alike
            return Source(column=later.column) if is_mapping_of_teaching else None

        name = arm.joint_names[joint]
        has_own_name = is_same_column(later.column, name) if is_taught_column else _is_named(later, name)
        if has_own_name and self._was_told(joint, arm):
            return Source(column=later.column, gain=later.gain / given.gain, offset=-given.offset / given.gain)

        if is_taught_column:
            unit = self.units[joint]
            return Source(column=later.column, gain=later.unit / unit if later.unit and unit else 1.0)
        return None

    def _was_told(self, joint: int, arm: Arm) -> bool:
        """Tell whether teaching knew, without guessing, how a taught column goes to the URDF's name and unit."""
        given = self.given[joint]
        if given.is_stated or given.unit is not None:
            return True
        was_in_radians = all(self.units[index] == 1 for index in arm.chain_joints if self.given[index].column)
        return was_in_radians and _is_named(given, arm.joint_names[joint])


def _is_named(source: Source, joint: str) -> bool:
    """Tell whether a column's name, or a mapping, says which joint it holds."""
    return source.is_renamed or names_joint(source.column or "", joint)


@lru_cache(maxsize=16)
def _sources_of_report(reading: LogReading, names: frozenset[str], arm: Arm) -> Sources:
    """Find the sources for a report with these names. Reports come up to 1000 times a second, so this is cached."""
    taught = reading._taught_columns_among(names, arm)
    later = []
    for name, column in zip(map(str.strip, arm.joint_names), taught, strict=True):
        if column not in (None, name):
            later.append(Source(column=column))
        elif column == name or (name in names and name not in taught):
            later.append(Source(column=name, unit=1.0))
        else:
            later.append(LACKING)
    return reading._with_correction(tuple(later), arm)


def _after(loaded: Sources, correction: Correction) -> Sources:
    """Make the sources that read the joints as `loaded` does, and then apply the correction."""
    sources = []
    for index, gain, offset in zip(correction.sources, correction.gains, correction.offsets, strict=True):
        source = loaded[index]
        sources.append(replace(source, gain=float(gain * source.gain), offset=float(gain * source.offset + offset)))
    return tuple(sources)


def _chained(first: Source, then: Source) -> Source:
    """Make the source that applies one source to a column, and then another to the result."""
    wrap = None
    if then.wrap:
        low, high = then.wrap
        wrap = (low - first.offset) / first.gain, (high - first.offset) / first.gain
    offset = then.gain * first.offset + then.offset
    return Source(column=first.column, gain=then.gain * first.gain, offset=offset, wrap=wrap, unit=1.0, is_stated=True)


def _taught_unit(given: Source, expected: Source) -> float | None:
    """Give the unit that was named, or else the one that the chosen convention has."""
    if given.unit is not None and not expected.is_share:
        return given.unit
    units = {unit.in_si for unit in UNITS.values()}
    return next((unit for unit in units if math.isclose(unit, abs(expected.gain), rel_tol=1e-9)), None)
