"""An audit's report.html: one file, with its pictures inside it, that needs no network.

The template escapes all text. The page's lists are capped, so that it opens at once however large the data set is.
"""

import base64
import hashlib
import heapq
import json
import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from importlib.resources import files
from pathlib import Path
from statistics import median
from urllib.parse import quote

from jinja2 import Environment, StrictUndefined

import armsight
from armsight.agent.audit_format import KINDS, AuditedEpisode, AuditFinding, JointReading
from armsight.agent.audit_reader import Audit
from armsight.values import UNKNOWN
from armsight.visualization.palette import RGB, predicate_colours
from armsight.visualization.report import audit_plots

MOST_ROWS = 2000
MOST_CARDS = 200
MOST_PICTURES = 120
"""Each weighs about 50 kB."""
MOST_NAMED = 40
_UNUSUAL = 5
_HARMLESS = {"zeros", "late", "early", "in step"}
"""Nearly every data set has these, and a policy that is run on the same arm does not mind them."""
_TITLES = {
    "zeros": "Zeros and signs",
    "late": "Delay",
    "early": "Delay",
    "in step": "Delay",
    "placements": "The camera moves",
    "uncalibrated": "No station",
}


@dataclass
class _Overview:
    """What the page shows of the episodes, gathered in one pass."""

    rows: list[AuditedEpisode] = field(default_factory=list)
    worst: list[tuple[tuple[int, float, int], AuditedEpisode]] = field(default_factory=list)
    lengths: list[float] = field(default_factory=list)
    good: list[int | str] = field(default_factory=list)
    not_faulty: list[int | str] = field(default_factory=list)
    delays: list[tuple[int, float, str]] = field(default_factory=list)
    novelties: list[tuple[float, int, int | str, float]] = field(default_factory=list)
    empty_picks: dict[int | str, tuple[float, ...]] = field(default_factory=dict)
    unchecked: dict[str, list[int | str]] = field(default_factory=dict)
    unchecked_joints: Counter[str] = field(default_factory=Counter)
    kinds: Counter[str] = field(default_factory=Counter)
    predicates: dict[str, None] = field(default_factory=dict)
    knows_holding: bool = False

    def add(self, place: int, one: AuditedEpisode) -> None:
        if len(self.rows) < MOST_ROWS:
            self.rows.append(one)
        self.lengths.append(one.seconds)
        self.kinds.update(one.kinds)
        self.unchecked_joints.update(one.unchecked_joints)
        self.predicates |= dict.fromkeys(movement.predicate for movement in one.movements)
        self.knows_holding |= any(movement.holding != "unknown" for movement in one.movements)
        if one.delay_s is not None:
            number = one.episode if isinstance(one.episode, int) else place + 1
            self.delays.append((number, one.delay_s, "faulty" if "delay" in one.kinds else "ok"))
        if one.empty_picks:
            self.empty_picks[one.episode] = one.empty_picks
        if one.verdict == "faulty":
            keep = heapq.heappush if len(self.worst) < MOST_CARDS else heapq.heappushpop
            keep(self.worst, ((-KINDS.index(one.kinds[0]), _spoiled_share(one), -place), one))
            return
        self.not_faulty.append(one.episode)
        if one.verdict == "ok":
            self.good.append(one.episode)
        else:
            self.unchecked.setdefault(one.reason, []).append(one.episode)
        if one.novelty is not None:
            self.novelties.append((one.novelty, -place, one.episode, one.seconds))


def write_page(audit: Audit, folder: Path, path: Path) -> None:
    """Write an audit's page to `path`. Its evidence is read from `folder`."""
    overview = _Overview()
    for place, episode in enumerate(audit.episodes()):
        overview.add(place, episode)
    worst = [episode for _, episode in sorted(overview.worst, key=lambda entry: entry[0], reverse=True)]
    shown = [*audit.findings, *(finding for episode in worst for finding in episode.findings)]
    pictures = list(dict.fromkeys(finding.evidence.picture for finding in shown if finding.evidence))[:MOST_PICTURES]
    colours = predicate_colours(overview.predicates)
    warnings = [finding for finding in audit.findings if finding.nature not in _HARMLESS]
    main = max(audit.placements, key=lambda one: (bool(one.reading), one.episodes), default=None)
    usual_novelty = median([entry[0] for entry in overview.novelties] or [0])
    posed = {name for placement in audit.placements for name in placement.cameras}
    script = _resource("audit_page.js")

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"duration": _duration, "colour": _colour, "formula": _formula, "listed": _listed}
    environment.filters["anchor"] = partial(quote, safe="", errors="replace")
    environment.globals |= {"joint_plot": audit_plots.joint_plot, "delay_plot": audit_plots.delay_plot}
    stream = environment.from_string(_resource("audit_page.html")).stream(
        audit=audit,
        overview=overview,
        answer=_answer(audit.counts, bool(warnings)),
        warnings=warnings,
        title_of=_title,
        worst=worst,
        carded={episode.name for episode in worst},
        unusual=[entry for entry in heapq.nlargest(_UNUSUAL, overview.novelties) if entry[0] > usual_novelty],
        usual_novelty=usual_novelty,
        unposed=[name for name in audit.cameras if posed and name not in posed and len(audit.cameras) > 1],
        usual_seconds=median(overview.lengths),
        longest_seconds=max(episode.seconds for episode in overview.rows) or 1,
        reading=main.reading if main else (),
        colours=colours,
        strip=lambda episode: _strip(episode, colours),
        picture=lambda name: _data_uri(folder / name) if name in pictures else None,
        as_json=lambda episodes: json.dumps(episodes, separators=(",", ":")),
        plots=audit_plots,
        most_named=MOST_NAMED,
        version=armsight.__version__,
        style=_resource("audit_page.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    stream.dump(str(path), encoding="utf-8", errors="replace")


def _answer(counts: dict[str, int], has_warnings: bool) -> tuple[str, str]:
    """Answer whether the data set can be trained on, and give the answer's class."""
    total = sum(counts.values())
    faulty = counts["faulty"]
    if 2 * counts["unchecked"] >= total:
        known = f"{faulty} of {total} episodes {'is' if faulty == 1 else 'are'} faulty, and " if faulty else ""
        return f"It cannot be told: {known}{counts['unchecked']} of {total} could not be checked.", "unchecked"
    if 2 * faulty >= total:
        return f"Not as it is: {faulty} of {total} episodes {'is' if faulty == 1 else 'are'} faulty.", "faulty"
    caveat = f" {counts['unchecked']} could not be checked." if counts["unchecked"] else ""
    caveat += " Read what holds for the whole data set first." if has_warnings else ""
    if faulty:
        return f"Yes, once you drop {faulty} of the {total} episodes.{caveat}", "mixed"
    return f"Yes. No episode is faulty.{caveat}", "mixed" if caveat else "ok"


def _title(finding: AuditFinding) -> str:
    return _TITLES.get(finding.nature, f"{finding.kind.capitalize()}: {finding.nature}")


def _spoiled_share(episode: AuditedEpisode) -> float:
    spans = [(one.end or episode.seconds) - (one.start or 0) for one in episode.findings]
    return sum(spans) / (episode.seconds or 1)


def _strip(episode: AuditedEpisode, colours: dict[str, RGB]) -> str:
    """Give an episode's movements as the stops of a CSS gradient, which is far lighter than an element for each."""
    total = episode.seconds or 1
    ends = [min(100 * (movement.end or total) / total, 100) for movement in episode.movements]
    names = [movement.predicate for movement in episode.movements]
    stops = [f"{_colour(colours[name])} 0 {end:.1f}%" for name, end in zip(names, ends, strict=True)]
    return ",".join([*stops, f"{_colour(colours[UNKNOWN])} 0"])


def _formula(reading: JointReading) -> str:
    """Write how a logged value becomes the URDF's degrees or millimetres."""
    if reading.column is None:
        return "not logged"
    scale, unit = (1000.0, " mm") if reading.unit == "m" else (math.degrees(1), "°")
    units = {"value [m]" if reading.unit == "m" else "value [rad]": scale, f"value [{unit.strip()}]": 1}
    gain = abs(reading.gain) * scale
    scaled = f"{gain:.4g}{unit} \N{MULTIPLICATION SIGN} value"
    term = next((name for name, size in units.items() if math.isclose(gain, size, rel_tol=1e-4)), scaled)
    offset = round(reading.offset * scale, 1)
    text = f"{'-' * (reading.gain < 0)}{term}" + (
        f" {'+' if offset > 0 else '-'} {abs(offset):g}{unit}" * (offset != 0)
    )
    return text.replace("-", "\N{MINUS SIGN}")


def _duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    if minutes >= 60:
        return f"{minutes // 60} h {minutes % 60} min"
    return f"{minutes} min {rest} s" if minutes else f"{rest} s"


def _listed(items: Iterable[object]) -> str:
    items = list(items)
    more = f" and {len(items) - MOST_NAMED} more" if len(items) > MOST_NAMED else ""
    return ", ".join(map(str, items[:MOST_NAMED])) + more


def _colour(colour: RGB) -> str:
    return "#{:02x}{:02x}{:02x}".format(*colour)


def _data_uri(path: Path) -> str | None:
    return f"data:image/jpeg;base64,{base64.b64encode(path.read_bytes()).decode()}" if path.is_file() else None


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")
