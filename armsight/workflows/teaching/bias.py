"""Learn a camera's bias map from the frames of cross-validation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armsight.perception.bias import BiasMap
from armsight.perception.model import PerceptionModel
from armsight.perception.uncertainty import USUAL_SCALE
from armsight.workflows.teaching.validation import WIDEST_MISS, ValidatedFrame


def with_bias_map(model: PerceptionModel, frames: Sequence[ValidatedFrame]) -> PerceptionModel:
    """Add the map to a model whose uncertainty is measured.

    It learns nothing from the frames that are held back for the report, nor from those that are far from their log.
    """
    arm = model.arm
    tracked = [(frame, frame.seen.posture) for frame in frames if frame.video.is_video and not frame.held_back]
    tracked_frames = [frame for frame, posture in tracked if posture]
    postures = [posture for _, posture in tracked if posture]
    if not postures:
        return model
    seen = np.array([posture.joints for posture in postures])
    covariances = np.array([model.uncertainty.widen(posture.covariance / USUAL_SCALE) for posture in postures])
    logged = np.array([frame.truth for frame in tracked_frames])
    visits = np.array([frame.video.blocks[frame.index] for frame in tracked_frames])
    is_near = (
        np.linalg.norm(arm.skeleton(seen) - arm.skeleton(logged), axis=-1).mean(axis=-1) < WIDEST_MISS * arm.length
    )
    return replace(
        model, bias=BiasMap.learned(arm, seen[is_near], covariances[is_near], logged[is_near], visits[is_near])
    )
