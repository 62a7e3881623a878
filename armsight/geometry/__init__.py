"""The arm and the camera as geometry: transforms, kinematics, URDF files, meshes and silhouettes."""

from typing import TYPE_CHECKING

import lazy_loader

if TYPE_CHECKING:
    from armsight.geometry import kinematics as kinematics
else:
    # An `Arm` loads its compiled kinematics when it first needs them, since the light client has no numba.
    __getattr__, _, _ = lazy_loader.attach(__name__, submodules=["kinematics"])
