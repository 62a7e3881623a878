"""Check that LeRobot itself takes what an audit hands back: the corrected copy, and the list of good episodes.

    python benchmarks/lerobot_loader.py DATA_SET [--episodes audit/good_episodes.json]

Run it with the Python that has LeRobot: 0.4 for a data set of version 3, and 0.3.3 for one of version 2. It builds the
data set as `lerobot-train` does, from the same command line, and draws a batch for the ACT policy.
"""

import argparse
import json
import os
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import draccus
import lerobot.policies  # noqa: F401  (It registers the policies.)
import numpy as np
import torch
from lerobot.configs.train import TrainPipelineConfig
from lerobot.datasets.factory import make_dataset


def check_statistics(data_set, key: str) -> None:
    """Compare the stored statistics of a feature with those of the rows that LeRobot loads."""
    values = np.stack(list(data_set.hf_dataset[key])).astype(float)
    known = values[np.isfinite(values).all(axis=1)]
    for name in ("min", "max", "mean", "std"):
        np.testing.assert_allclose(data_set.meta.stats[key][name], getattr(known, name)(axis=0), rtol=1e-4, atol=1e-5)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("--episodes", type=Path)
    arguments = parser.parse_args()
    words = ["--dataset.repo_id=local/checked", f"--dataset.root={arguments.data_set}", "--dataset.video_backend=pyav"]
    if arguments.episodes:
        words.append(f"--dataset.episodes={arguments.episodes.read_text().strip()}")
    config = draccus.parse(TrainPipelineConfig, args=[*words, "--policy.type=act", "--policy.device=cpu"])
    data_set = make_dataset(config)

    loaded = sorted({int(number) for number in data_set.hf_dataset["episode_index"]})
    if arguments.episodes:
        assert loaded == json.loads(arguments.episodes.read_text()), loaded
    else:
        assert loaded == list(range(data_set.meta.total_episodes)), loaded
        for key in {"observation.state", "action", "armsight.seen_joints"} & data_set.features.keys():
            check_statistics(data_set, key)
    rows = np.linspace(0, len(data_set) - 1, 8).astype(int).tolist()
    batch = torch.utils.data.default_collate([data_set[row] for row in rows])
    print(f"LeRobot loads {len(data_set)} frames of the episodes {loaded}. A batch holds:")
    for key, value in batch.items():
        print(f"  {key}: {tuple(value.shape) if torch.is_tensor(value) else value}")


if __name__ == "__main__":
    main()
