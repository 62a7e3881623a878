"""Train a network by L-BFGS on 70% of the samples, keep the best on 15%, and test it on the last 15%."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armsight.errors import ArmsightError
from armsight.servo.networks.network import KINDS, Network, forward
from armsight.values import Array, Progress, no_progress

MIN_SAMPLES = 50
MAX_SAMPLES = 100_000
MAX_UNITS = 512
_ITERATIONS_A_ROUND = 50


@dataclass(frozen=True, eq=False)
class Training:
    network: Network
    wanted: Array
    predicted: Array
    """Both for the test samples."""
    losses: Array
    """(rounds, 3): iterations so far, and the mean squared errors of training and validation, in scaled outputs."""

    @cached_property
    def test_r(self) -> float:
        """The correlation of all outputs pooled."""
        return float(np.corrcoef(self.wanted.ravel(), self.predicted.ravel())[0, 1])

    @cached_property
    def output_rs(self) -> dict[int, float]:
        """The correlation of each output that varies."""
        varying = np.flatnonzero(self.wanted.std(axis=0) > 1e-9)
        return {int(i): float(np.corrcoef(self.wanted[:, i], self.predicted[:, i])[0, 1]) for i in varying}

    @property
    def test_mse(self) -> float:
        return float(np.mean((self.predicted - self.wanted) ** 2))


def train(
    inputs: Array,
    outputs: Array,
    kind: str,
    units: int,
    *,
    seed: int = 0,
    iterations: int = 600,
    progress: Progress = no_progress,
) -> Training:
    _check(inputs, outputs, kind, units)
    import torch

    rng = np.random.default_rng(seed)
    taught, checked, tested = np.split(rng.permutation(len(inputs)), [int(len(inputs) * s) for s in (0.7, 0.85)])
    input_mean = inputs[taught].mean(axis=0)
    whitening = _whitening(inputs[taught])
    output_mean = outputs[taught].mean(axis=0)
    output_scale = outputs[taught].std(axis=0)
    x = (inputs - input_mean) @ whitening
    y = (outputs - output_mean) / output_scale.clip(1e-6)

    first = KINDS[kind].initial(x[taught], units, rng)
    first |= {"output": rng.normal(0, 0.1, (units, y.shape[1])), "offset": np.zeros(y.shape[1])}
    weights = {name: torch.tensor(value, dtype=torch.float32, requires_grad=True) for name, value in first.items()}
    teaching, validation = ([torch.tensor(a[rows], dtype=torch.float32) for a in (x, y)] for rows in (taught, checked))
    optimiser = torch.optim.LBFGS(
        weights.values(),
        max_iter=_ITERATIONS_A_ROUND,
        history_size=15,
        tolerance_grad=0,
        tolerance_change=0,
        line_search_fn="strong_wolfe",
    )

    def loss(samples: list[torch.Tensor]) -> torch.Tensor:
        return (forward(torch, kind, weights, samples[0]) - samples[1]).square().mean()

    def descend() -> torch.Tensor:
        optimiser.zero_grad()
        (value := (loss(teaching) + 1e-9).log()).backward()  # The logarithm keeps late steps above float32's grain.
        return value.detach()

    best = first
    least = np.inf
    losses = []
    for done in range(_ITERATIONS_A_ROUND, iterations + 1, _ITERATIONS_A_ROUND):
        optimiser.step(descend)
        with torch.no_grad():
            losses.append((done, float(loss(teaching)), float(loss(validation))))
        if losses[-1][2] < least:
            best = {name: value.detach().double().numpy() for name, value in weights.items()}
            least = losses[-1][2]
        progress(f"training {kind} of {units} units", done / iterations)
    network = Network(kind, best, input_mean, whitening, output_mean, output_scale)
    return Training(network, outputs[tested], network(inputs[tested]), np.array(losses))


def _check(inputs: Array, outputs: Array, kind: str, units: int) -> None:
    if kind not in KINDS:
        raise ArmsightError(f"There is no network {kind!r}. Choose among: {', '.join(KINDS)}.")
    if not 1 <= units <= MAX_UNITS:
        raise ArmsightError(f"{units} hidden units were asked for. Choose 1 to {MAX_UNITS}.")
    if not MIN_SAMPLES <= len(inputs) <= MAX_SAMPLES:
        raise ArmsightError(f"There are {len(inputs)} samples. Give {MIN_SAMPLES} to {MAX_SAMPLES:,}.")
    if np.ptp(inputs, axis=0).max() == 0 or np.ptp(outputs, axis=0).max() == 0:
        raise ArmsightError("The samples do not vary. Record them at different places.")


def _whitening(inputs: Array) -> Array:
    """Corners move almost together, and what tells poses apart is the little by which they do not: magnify that."""
    scale = np.where(inputs.std(axis=0) > 1e-9, inputs.std(axis=0), np.inf)
    variances, axes = np.linalg.eigh(np.cov(inputs / scale, rowvar=False))
    return (axes / np.sqrt(variances + 1e-3)) @ axes.T / scale[:, None]
