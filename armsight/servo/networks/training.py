"""Train a network by L-BFGS on 70% of the samples, keep the best on 15%, and test it on the last 15%."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from armsight.errors import ArmsightError, ChoiceError
from armsight.servo.networks.network import KINDS, Network, forward
from armsight.values import Array, Progress, no_progress

MIN_SAMPLES = 50
MAX_SAMPLES = 100_000
MAX_UNITS = 512
_ITERATIONS_A_ROUND = 50
_SPLITS = (0.7, 0.85)
"""Where the training samples end, and where the validation samples end."""
_LBFGS_HISTORY = 15
_INITIAL_OUTPUT_STD = 0.1
_CONSTANT_STD = 1e-9
"""A column that varies by less than this is constant."""
_WHITENING_FLOOR = 1e-3
"""Is added to each variance, so that whitening magnifies no direction more than about 30 times."""


@dataclass(frozen=True, eq=False)
class Training:
    """A trained network, with its losses and its answers on the test samples."""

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
        varying = np.flatnonzero(self.wanted.std(axis=0) > _CONSTANT_STD)
        return {int(i): float(np.corrcoef(self.wanted[:, i], self.predicted[:, i])[0, 1]) for i in varying}

    @property
    def test_mse(self) -> float:
        """The mean squared error on the test samples, in the outputs' own units."""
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
    """Train a network from inputs (samples, inputs) to outputs (samples, outputs).

    Args:
        inputs: They are whitened here.
        outputs: They are scaled here.
        kind: One of `KINDS`.
        units: The size of the hidden layer.
        seed: Decides the split of the samples and the first weights.
        iterations: How many iterations of L-BFGS to run.
        progress: Is told the share that is done.
    """
    _check(inputs, outputs, kind, units)
    import torch

    rng = np.random.default_rng(seed)
    ends = [int(len(inputs) * share) for share in _SPLITS]
    training_rows, validation_rows, test_rows = np.split(rng.permutation(len(inputs)), ends)
    input_mean = inputs[training_rows].mean(axis=0)
    whitening = _whitening(inputs[training_rows])
    output_mean = outputs[training_rows].mean(axis=0)
    output_scale = outputs[training_rows].std(axis=0)
    x = (inputs - input_mean) @ whitening
    y = (outputs - output_mean) / output_scale.clip(1e-6)

    first = KINDS[kind].initial(x[training_rows], units, rng)
    first |= {"output": rng.normal(0, _INITIAL_OUTPUT_STD, (units, y.shape[1])), "offset": np.zeros(y.shape[1])}
    weights = {name: torch.tensor(value, dtype=torch.float32, requires_grad=True) for name, value in first.items()}
    x_tensor = torch.tensor(x, dtype=torch.float32)
    y_tensor = torch.tensor(y, dtype=torch.float32)
    training = (x_tensor[training_rows], y_tensor[training_rows])
    validation = (x_tensor[validation_rows], y_tensor[validation_rows])
    optimiser = torch.optim.LBFGS(
        weights.values(),
        max_iter=_ITERATIONS_A_ROUND,
        history_size=_LBFGS_HISTORY,
        tolerance_grad=0,
        tolerance_change=0,
        line_search_fn="strong_wolfe",
    )

    def loss(samples: tuple[torch.Tensor, torch.Tensor]) -> torch.Tensor:
        return (forward(torch, kind, weights, samples[0]) - samples[1]).square().mean()

    def descend() -> torch.Tensor:
        optimiser.zero_grad()
        value = (loss(training) + 1e-9).log()  # The logarithm keeps late steps above float32's resolution.
        value.backward()
        return value.detach()

    best = first
    least = np.inf
    losses = []
    for done in range(_ITERATIONS_A_ROUND, iterations + 1, _ITERATIONS_A_ROUND):
        optimiser.step(descend)
        with torch.no_grad():
            training_loss = float(loss(training))
            validation_loss = float(loss(validation))
        losses.append((done, training_loss, validation_loss))
        if validation_loss < least:
            best = {name: value.detach().double().numpy() for name, value in weights.items()}
            least = validation_loss
        progress(f"training {kind} of {units} units", done / iterations)
    network = Network(
        kind=kind,
        weights=best,
        input_mean=input_mean,
        whitening=whitening,
        output_mean=output_mean,
        output_scale=output_scale,
    )
    return Training(network, outputs[test_rows], network(inputs[test_rows]), np.array(losses))


def _check(inputs: Array, outputs: Array, kind: str, units: int) -> None:
    if kind not in KINDS:
        raise ChoiceError(f"There is no network {kind!r}. Choose among: {', '.join(KINDS)}.", "kind", KINDS)
    if not 1 <= units <= MAX_UNITS:
        raise ArmsightError(f"{units} hidden units were asked for. Choose 1 to {MAX_UNITS}.")
    if not MIN_SAMPLES <= len(inputs) <= MAX_SAMPLES:
        raise ArmsightError(f"There are {len(inputs)} samples. Give {MIN_SAMPLES} to {MAX_SAMPLES:,}.")
    if np.ptp(inputs, axis=0).max() == 0 or np.ptp(outputs, axis=0).max() == 0:
        raise ArmsightError("The samples do not vary. Record them at different places.")


def _whitening(inputs: Array) -> Array:
    """Make the matrix that whitens the inputs.

    Corners move almost together, and poses differ in the little by which they do not. Whitening magnifies that.
    """
    scale = np.where(inputs.std(axis=0) > _CONSTANT_STD, inputs.std(axis=0), np.inf)
    variances, axes = np.linalg.eigh(np.cov(inputs / scale, rowvar=False))
    return (axes / np.sqrt(variances + _WHITENING_FLOOR)) @ axes.T / scale[:, None]
