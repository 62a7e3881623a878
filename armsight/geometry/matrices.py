"""Compiled algebra for matrices the size of a posture. To call LAPACK takes several times as long."""

import numpy as np
from numba import njit

from armsight.values import Array


@njit(cache=True, nogil=True)
def inverse(matrix: Array) -> Array:
    """Invert a positive definite matrix by Gauss-Jordan elimination, which for such a one needs no pivoting."""
    size = len(matrix)
    result = matrix.copy()
    for pivot in range(size):
        scale = 1 / result[pivot, pivot]
        result[pivot, pivot] = 1.0
        for column in range(size):
            result[pivot, column] *= scale
        for row in range(size):
            if row != pivot:
                factor = result[row, pivot]
                result[row, pivot] = 0.0
                for column in range(size):
                    result[row, column] -= factor * result[pivot, column]
    return result


@njit(cache=True, nogil=True)
def times(matrix: Array, vector: Array) -> Array:
    """Return `matrix @ vector`."""
    result = np.zeros(len(matrix))
    for row in range(len(matrix)):
        for column in range(len(vector)):
            result[row] += matrix[row, column] * vector[column]
    return result


@njit(cache=True, nogil=True, fastmath=True, forceinline=True)
def row_products(left: Array, right: Array) -> Array:
    """Return `left @ right.T`."""
    result = np.empty((len(left), len(right)))
    for row in range(len(left)):
        for column in range(len(right)):
            total = 0.0
            for n in range(left.shape[1]):
                total += left[row, n] * right[column, n]
            result[row, column] = total
    return result
