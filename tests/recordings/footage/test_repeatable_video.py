import os
import subprocess
import sys

FILM = """
import pathlib, sys
from armsight.workflows.film import film_episode
film_episode(pathlib.Path(sys.argv[1]), sys.argv[2], 1, 14, 10, (400, 300))
"""


def test_the_same_pictures_give_the_same_file_whatever_memory_held_before(tmp_path):
    for litter in ("1", "85"):
        environment = os.environ | {"MALLOC_PERTURB_": litter}  # glibc fills new memory with this.
        subprocess.run([sys.executable, "-c", FILM, tmp_path, litter], env=environment, check=True)
    assert (tmp_path / "1.mp4").read_bytes() == (tmp_path / "85.mp4").read_bytes()
