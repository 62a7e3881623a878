"""Find the ROS packages and the meshes that a description names, with or without ROS."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from xml.etree import ElementTree

from armsight.errors import ArmsightError

_MANIFEST = "package.xml"
_WORKSPACE_DEPTH = 3
"""Reaches vendor/repository/package, and stays quick where the workspace is a home folder."""
_PACKAGE_URI = re.compile(r"(?:package|model)://([^/]*)/(.*)|(?:file://)?\$\(find\s+(\S+?)\s*\)/(.*)")
_OTHER_MACHINE = re.compile(r".*/share/([^/]+)/(.*)|(?:[A-Za-z]:)?/(?:.*?/)??([^/]+)/((?:meshes|assets)/.*)")


class Packages:
    """The packages that one description can reach."""

    def __init__(self, description: Path) -> None:
        self._description = description
        self._folder = description.resolve().parent
        self._upwards = (self._folder, *self._folder.parents)
        self._own = next((folder for folder in self._upwards if _declared_name(folder)), None)

    def folders(self, name: str) -> Iterator[Path]:
        """Yield the folders that are this package: near the description, then ROS's, then the workspace's."""
        if self._own is not None and _declared_name(self._own) == name:
            yield self._own
        namesakes = [folder / name for folder in self._upwards if os.path.isdir(folder / name)]
        yield from (folder for folder in namesakes if _declared_name(folder) == name or _is_bare(folder))
        yield from self._installed(name)
        yield from self._in_workspace(name)
        yield from namesakes

    def find_meshes(self, filenames: list[str]) -> dict[str, Path]:
        """Find the file for each `filename` of the description's meshes."""
        references = {filename: self._split(filename) for filename in filenames}
        has_one_package = len({package for package, _ in references.values()}) == 1
        return {
            filename: self._find_mesh(filename, package, inner, has_one_package)
            for filename, (package, inner) in references.items()
        }

    def missing(self, name: str) -> ArmsightError:
        """Make the refusal for a package that is nowhere to be found."""
        return ArmsightError(
            f"{self._description} needs the package {name}, which was not found. Put it in "
            f"{self._own.parent if self._own else self._folder}, or name its place in ROS_PACKAGE_PATH."
        )

    def _split(self, filename: str) -> tuple[str | None, str]:
        """The package, if any, and the path within it. A path from another machine is known by its package."""
        filename = filename.strip().replace("\\", "/")
        path = filename.removeprefix("file://")
        match = _PACKAGE_URI.fullmatch(filename)
        if match is None and not os.path.isfile(self._folder / path):
            match = _OTHER_MACHINE.fullmatch(path)
        if match is None:
            return None, path
        package, inner = (group for group in match.groups() if group is not None)
        return package, inner.lstrip("/")

    def _find_mesh(self, filename: str, package: str | None, inner: str, has_one_package: bool) -> Path:
        tried = []
        for folder in self.folders(package) if package else [self._folder]:
            if os.path.isfile(folder / inner):
                return folder / inner
            tried.append(folder / inner)
        if package and has_one_package and self._own is None:
            # Files that were copied out of their package. With no other package about, no mesh can be another's.
            for folder in self._upwards[:_WORKSPACE_DEPTH]:
                if os.path.isfile(folder / inner):
                    return folder / inner
        if package and not tried:
            raise self.missing(package)
        raise ArmsightError(
            f"{self._description} needs the mesh {filename}, which is not at {tried[0]}. "
            "Put it there, or correct its name."
        )

    def _installed(self, name: str) -> Iterator[Path]:
        import rospkg

        shares = [Path(prefix, "share") for prefix in _search_path("AMENT_PREFIX_PATH")]
        yield from (share / name for share in shares if os.path.isdir(share / name))
        for root in _search_path("ROS_PACKAGE_PATH"):
            try:
                yield Path(rospkg.RosPack([root]).get_path(name))
            except rospkg.ResourceNotFound:
                yield from filter(os.path.isdir, [Path(root, name)])
            except rospkg.InvalidManifest as error:
                raise ArmsightError(f"ROS_PACKAGE_PATH cannot be searched ({error}). Correct that file.") from error

    def _in_workspace(self, name: str) -> list[Path]:
        found = sorted({folder.resolve() for folder in self._workspace if _declared_name(folder) == name})
        if len(found) > 1:
            raise ArmsightError(
                f"{self._description} needs the package {name}, and both {found[0]} and {found[1]} are called so. "
                "Name the right one in ROS_PACKAGE_PATH."
            )
        return found

    @cached_property
    def _workspace(self) -> list[Path]:
        """The packages beside the description's own, and under the `src` that holds it."""
        roots = [self._own.parent if self._own else self._folder]
        roots += [folder for folder in self._upwards if folder.name == "src"][:1]
        patterns = ["[!.]*/" * depth + _MANIFEST for depth in range(1, _WORKSPACE_DEPTH + 1)]
        return [manifest.parent for root in roots for pattern in patterns for manifest in root.glob(pattern)]


def _declared_name(folder: Path) -> str | None:
    try:
        return ElementTree.parse(folder / _MANIFEST).findtext("name", "").strip() or None
    except (OSError, ElementTree.ParseError):
        return None


def _is_bare(folder: Path) -> bool:
    """Whether a folder is neither a declared package nor a repository of packages."""
    return not _declared_name(folder) and not any(folder.glob(f"*/{_MANIFEST}"))


def _search_path(variable: str) -> list[str]:
    return [entry for entry in os.environ.get(variable, "").split(os.pathsep) if entry]
