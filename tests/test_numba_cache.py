import os
import shutil
import subprocess
import sys
from pathlib import Path

import armsight


def test_an_install_that_cannot_be_written_works_without_a_home_folder(tmp_path):
    """A file in the place of each cache folder stops even root from making it."""
    install = shutil.copytree(
        Path(armsight.__file__).parent, tmp_path / "armsight", ignore=shutil.ignore_patterns("__pycache__")
    )
    for package in install.rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    (tmp_path / "temporary").mkdir()
    environment = {"HOME": os.devnull, "TMPDIR": str(tmp_path / "temporary"), "PYTHONPATH": str(tmp_path)}
    program = "from armsight.geometry.raster import fill; print(fill.stats.cache_path)"
    done = subprocess.run(
        [sys.executable, "-c", program], env=environment, cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stdout.startswith(environment["TMPDIR"]), done.stderr
    assert not any((tmp_path / "temporary").iterdir())
