"""Arms by name and data sets on the hub, each against a local stand-in. Neither test reaches the network."""

import json
import os
import shutil
import subprocess
import sys
import threading
from hashlib import sha1
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import pytest

import armsight
from armsight.geometry.urdf import load_arm
from armsight.simulation.spider import spider, write_spider
from tests.recordings.samples import NAMES, picture, write_lerobot

COMMIT = "1" * 40


@pytest.mark.skipif(not shutil.which("git"), reason="robot_descriptions needs git")
def test_an_arm_is_found_by_lerobots_name_for_it(tmp_path, monkeypatch):
    repository = tmp_path / "SO-ARM100-stand-in/SO-ARM100"
    write_spider(repository / "Simulation/SO101").rename(repository / "Simulation/SO101/so101_new_calib.urdf")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    for words in (["init"], [*identity, "commit", "--allow-empty", "-m", "Stand in"], ["tag", "stand-in"]):
        subprocess.run(["git", *words], cwd=repository, check=True, capture_output=True)
    monkeypatch.setenv("ROBOT_DESCRIPTIONS_CACHE", str(tmp_path))
    monkeypatch.setenv("ROBOT_DESCRIPTION_COMMIT", "stand-in")
    monkeypatch.setenv("GIT_ALLOW_PROTOCOL", "file")
    for name in ("so101", "SO-101", "so101_follower"):
        assert load_arm(Path(name)).joint_names == spider().joint_names
    with pytest.raises(armsight.ArmsightError, match="could not be downloaded"):
        load_arm(Path("panda"))
    with pytest.raises(armsight.ChoiceError, match="neither a file nor an arm") as refused:
        load_arm(Path("so_follower"))
    assert {"so101", "panda", "ur5e"} <= set(refused.value.choices)


def hub_serving(folder):
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    listing = [
        {"type": "file", "path": name, "size": len(data), "oid": sha1(data).hexdigest()} for name, data in files.items()
    ]
    about = {"id": "owner/set", "sha": COMMIT, "siblings": [{"rfilename": name} for name in files]}

    class Hub(BaseHTTPRequestHandler):
        def do_HEAD(self):
            path = urlsplit(self.path).path
            data = files.get(path.partition(f"/datasets/owner/set/resolve/{COMMIT}/")[2])
            if path.startswith("/api/datasets/owner/set"):
                data = json.dumps(listing if "/tree/" in path else about).encode()
            self.send_response(404 if data is None else 200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("ETag", sha1(data or b"").hexdigest())
            self.send_header("Content-Length", str(len(data or b"")))
            self.end_headers()
            return data or b""

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    return ThreadingHTTPServer(("127.0.0.1", 0), Hub)


def test_a_data_set_is_read_from_the_hub(tmp_path):
    episodes = [(np.zeros((count, len(NAMES))), [picture(index) for index in range(count)]) for count in (4, 7)]
    script = """import armsight
print(len(list(armsight.read_frames("hf://owner/set", episodes=1))))
armsight.read_frames("hf://owner/other")"""
    with hub_serving(write_lerobot(tmp_path / "set", "v3.0", episodes)) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        environment = {name: value for name, value in os.environ.items() if not name.startswith("HF_")} | {
            "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}",
            "HF_HOME": str(tmp_path / "home"),
            "HF_HUB_DISABLE_TELEMETRY": "1",
            "HF_HUB_DISABLE_XET": "1",
            "no_proxy": "127.0.0.1",
        }
        done = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True, text=True)
        hub.shutdown()
    assert done.stdout == "7\n" and "hf://owner/other could not be downloaded" in done.stderr, done.stderr
