"""Tell whether an episode's cameras stand where they do in the rest."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from armsight.agent.audit_format import AuditFinding
from armsight.geometry.camera import Camera
from armsight.values import Fault
from armsight.workflows.audit.backdrops import MOVED_SHARE, Backdrop, Backdrops, has_moved, shift_between
from armsight.workflows.audit.checks.wording import say_camera, sentence

_AT_START_S = 1.0


def stands_elsewhere(usual: Backdrops, own: Backdrops) -> Iterator[AuditFinding]:
    """Compare the scene behind the arm with the usual one, for each fixed camera."""
    for name, backdrop in own.items():
        if name in usual and has_moved(shift_between(usual[name], backdrop)):
            yield difference(name, usual[name], backdrop)


def difference(name: str, usual: Backdrop, own: Backdrop) -> AuditFinding:
    """Describe how one camera's view differs from the usual one."""
    shift = shift_between(usual, own)
    if shift is not None:
        return _moved(name, abs(shift) * own.size[0])
    if usual.size != own.size:
        message = "{} films at {}x{}, where {}x{} is usual.".format(say_camera(name), *own.size, *usual.size)
        return AuditFinding(kind="camera", nature="size", message=sentence(message), camera=name)
    message = f"{say_camera(name)} shows another view than in the other episodes."
    return AuditFinding(kind="camera", nature="elsewhere", message=sentence(message), camera=name)


def moved_to_watch(faults: Sequence[Fault], cameras: Mapping[str, tuple[str, Camera]]) -> Iterator[AuditFinding]:
    """Take the moves that the tracker saw, if they are large enough to change what a policy sees.

    `cameras` gives each camera with its name in the episode, by the name that it has in the faults.
    """
    for fault in faults:
        if fault.kind != "camera" or fault.nature == "frozen":
            continue
        name, camera = cameras[fault.camera]
        share = abs(fault.size) / 200 if fault.nature == "zoomed" else fault.size / camera.width
        if share <= MOVED_SHARE:
            continue
        finding = _moved(name, fault.size)
        if fault.nature == "zoomed":
            message = f"The picture of {say_camera(name)} is {fault.size:+.0f}% zoomed against the other episodes."
            finding = replace(finding, nature="zoomed", message=message, unit="%")
        elif fault.nature == "base":
            message = f"The arm's base lies {fault.size:.0f} px from its usual place for {say_camera(name)}."
            finding = replace(finding, nature="base", message=message)
        if fault.start > _AT_START_S:
            message = f"{finding.message} This begins at {fault.start:.1f} s."
            finding = replace(finding, message=message, start=fault.start, end=fault.end)
        yield finding


def _moved(name: str, pixels: float) -> AuditFinding:
    message = f"The picture of {say_camera(name)} lies {pixels:.0f} px from where it does in the other episodes."
    return AuditFinding(kind="camera", nature="moved", message=message, camera=name, size=float(pixels), unit="px")
