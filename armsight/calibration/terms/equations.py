"""Linear least squares about an estimate: the rows that each kind of evidence adds, and the step that they call for."""

from typing import NamedTuple, Self

import numpy as np

from armsight.values import Array

UNGROUPED = -1


class Equations(NamedTuple):
    """Weighted residuals, and their derivatives by the free parameters, a row each."""

    residuals: Array
    jacobian: Array
    groups: Array
    """Rows that share errors share a value in a column: the link in the first, the stretch of time in the second."""

    @classmethod
    def of_prior(cls, values: Array, std: Array) -> Self:
        """Rows that hold each free parameter near zero."""
        return cls(values / std, np.diag(1 / std), np.full((len(values), 2), UNGROUPED))

    @classmethod
    def of_blocks(cls, blocks: Array, links: Array, stretches: Array) -> Self:
        """Flatten blocks (blocks, rows, 1 + free parameters), whose first column holds the residuals."""
        rows = blocks.reshape(-1, blocks.shape[-1])
        groups = [np.broadcast_to(values, blocks.shape[:2]).ravel() for values in (links, stretches[:, None])]
        return cls(rows[:, 0], rows[:, 1:], np.column_stack(groups))

    def solve(self, damping: float = 1e-6) -> Array:
        """Compute the Levenberg-Marquardt step."""
        normal = self.jacobian.T @ self.jacobian
        normal += np.diag(damping * np.diag(normal) + 1e-6)
        return -np.linalg.solve(normal, self.jacobian.T @ self.residuals)

    def weighted(self, weight: float) -> "Equations":
        """Make these rows count `weight` times as much."""
        return Equations(self.residuals * np.sqrt(weight), self.jacobian * np.sqrt(weight), self.groups)

    def joined(self, *others: "Equations") -> "Equations":
        """Add the rows of other equations."""
        return Equations(*map(np.concatenate, zip(self, *others, strict=True)))


def eliminate(blocks: Array, by_own: Array, own: Array, precision_roots: Array) -> tuple[Array, Array, Array]:
    """Solve for what belongs to each block alone, such as a track's point or a view's backlash.

    Args:
        blocks: Residuals and their derivatives by the free parameters, (blocks, rows, 1 + free).
        by_own: Their derivatives by the block's own unknowns, (blocks, rows, own).
        own: Those unknowns' present values, (blocks, own), which a prior holds near zero.
        precision_roots: The reciprocal standard deviations of that prior, broadcastable to `own`.

    Returns:
        The blocks with the prior's rows added and the own unknowns at their best; those unknowns' change, as a
        constant and a derivative by each free parameter, (blocks, own, 1 + free); and their variances.
    """
    roots = np.broadcast_to(precision_roots, own.shape)
    prior = np.zeros((*own.shape, blocks.shape[-1]))
    prior[..., 0] = own * roots
    blocks = np.concatenate([blocks, prior], axis=1)
    by_own = np.concatenate([by_own, roots[..., None] * np.eye(own.shape[1])], axis=1)
    transposed = by_own.transpose(0, 2, 1)
    covariances = np.linalg.inv(transposed @ by_own)
    changes = -covariances @ (transposed @ blocks)
    return blocks + by_own @ changes, changes, covariances.diagonal(axis1=1, axis2=2)


def cauchy_weights(errors: Array, scale: float) -> Array:
    """Weigh errors so that those far beyond `scale` have little say."""
    return 1 / (1 + (errors / scale) ** 2)
