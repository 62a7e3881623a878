import numpy as np
import pytest
import trimesh

from armsight.geometry.raster import fill, fill_solids


@pytest.mark.parametrize("flaw", ["none", "inside out", "mixed winding", "open"])
def test_solids_are_drawn_as_if_no_face_were_left_out(flaw):
    rng = np.random.default_rng(0)
    parts = [
        trimesh.creation.icosphere(3, 0.2),
        trimesh.creation.torus(0.3, 0.05),
        trimesh.creation.box([0.1, 0.9, 0.1]),
    ]
    mesh = trimesh.util.concatenate(parts)
    faces = np.array(mesh.faces, np.int32)
    is_flipped = {"inside out": 1, "mixed winding": 0.3}.get(flaw, 0) > rng.random(len(faces))
    faces[is_flipped] = faces[is_flipped, ::-1]
    for _ in range(5):
        points = mesh.vertices @ trimesh.transformations.random_rotation_matrix(rng.random(3))[:3, :3] + (0, 0, 2)
        kept = faces[points[faces, 2].min(axis=1) > 1.9] if flaw == "open" else faces
        view = (400 * points[:, :2] / points[:, 2:] + 80, points[:, 2].copy(), kept, 160, 160)
        nearest, inverse_depth = fill(*view)
        assert (nearest >= 0).mean() > 0.1
        assert np.mean(np.abs(fill_solids(*view).inverse_depth - inverse_depth) > 1e-4) < 0.002
