"""The training loop that the networks share.

Layers' weights are trained with Muon (Jordan and others, 2024), which steps equally far along every direction of a
layer's momentum. That takes these small networks as far as AdamW does, in a third of the steps. PyTorch's own Muon
takes no convolutions and computes in bfloat16, which many processors lack.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

_ADAM_RATE = 0.01
_MUON_RATE = 0.05
_MOMENTUM = 0.9
_WARM_UP_SHARE = 0.03
_DECAY_SHARE = 0.7
"""The rates rise over the first of these shares of the steps, and fall to zero over the last."""
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)
"""Muon's odd polynomial, which takes every singular value towards 1."""
_NEWTON_SCHULZ_STEPS = 5
_GLOBAL_STATE = threading.Lock()


@contextmanager
def alone_and_seeded() -> Iterator[None]:
    """Make or export a network while no other thread does: PyTorch keeps one generator and one exporter for all."""
    with _GLOBAL_STATE, torch.random.fork_rng([]):
        torch.manual_seed(0)
        yield


@contextmanager
def one_thread() -> Iterator[None]:
    """Keep PyTorch's work on the calling thread, for the reasons that `armsight.parallel` gives."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


@one_thread()
def minimise(
    network: nn.Module, batch_loss: Callable[[], Tensor], steps: int, weight_decay: float, tell: Callable[[float], None]
) -> None:
    """Train a network: its layers' weights with Muon, and the rest with AdamW. `tell` is given the share done."""
    layers = [layer for layer in network.modules() if isinstance(layer, nn.Linear | nn.Conv2d)]
    momenta = {layer.weight: torch.zeros_like(layer.weight) for layer in layers if layer.weight.requires_grad}
    others = [parameter for parameter in network.parameters() if parameter.requires_grad and parameter not in momenta]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.99), weight_decay=weight_decay, fused=True)
    for step in range(steps):
        network.zero_grad()
        batch_loss().backward()
        pace = min(1, (step + 1) / (_WARM_UP_SHARE * steps), (1 - step / steps) / _DECAY_SHARE)
        adam.param_groups[0]["lr"] = pace * _ADAM_RATE
        adam.step()
        for weight, momentum in momenta.items():
            _muon_step(weight, momentum, pace * _MUON_RATE, weight_decay)
        tell((step + 1) / steps)


@torch.no_grad()
def _muon_step(weight: Tensor, momentum: Tensor, rate: float, weight_decay: float) -> None:
    assert weight.grad is not None
    momentum.lerp_(weight.grad, 1 - _MOMENTUM)
    direction = orthogonalised(weight.grad.lerp(momentum, _MOMENTUM).flatten(1))
    weight.mul_(1 - rate * weight_decay).sub_(direction.view(weight.shape), alpha=rate)


def orthogonalised(matrix: Tensor) -> Tensor:
    """Return a matrix with the same singular vectors, and singular values near 1.

    The iteration runs on the matrix times its transpose, which is the smaller for a layer that has many inputs.
    """
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = nn.functional.normalize(matrix, dim=(0, 1))  # type: ignore[arg-type]
    gram = matrix @ matrix.T
    product = torch.eye(len(gram), device=gram.device)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        factor = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        factor.diagonal().add_(linear)
        product = factor @ product
        gram = factor @ gram @ factor
    return product @ matrix
