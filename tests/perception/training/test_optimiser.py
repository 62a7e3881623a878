import numpy as np
import pytest
import torch

from armsight.perception.training.optimiser import orthogonalised


@pytest.mark.parametrize("shape", [(3, 24), (96, 864), (40, 32)])
def test_muons_step_keeps_the_singular_vectors_and_evens_out_the_values(shape):
    rng = np.random.default_rng(0)
    left, _, right = np.linalg.svd(rng.normal(size=shape), full_matrices=False)
    matrix = left * np.geomspace(1e-4, 5e-3, min(shape)) @ right
    values = left.T @ orthogonalised(torch.tensor(matrix, dtype=torch.float32)).numpy() @ right.T
    assert np.diag(values) == pytest.approx(1, abs=0.35)
    assert values - np.diag(np.diag(values)) == pytest.approx(0, abs=0.01)
