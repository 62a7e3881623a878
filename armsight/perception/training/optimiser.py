"""The training loop that both networks share."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

_PEAK_LEARNING_RATE = 1e-2
_WARM_UP_SHARE = 0.1


def minimise(
    network: nn.Module, batch_loss: Callable[[], Tensor], steps: int, weight_decay: float, tell: Callable[[float], None]
) -> None:
    """Train a network with AdamW and a one-cycle schedule. `tell` is given the share that is done after each step."""
    parameters = [parameter for parameter in network.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(parameters, weight_decay=weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _PEAK_LEARNING_RATE, total_steps=steps, pct_start=_WARM_UP_SHARE
    )
    for step in range(steps):
        optimiser.zero_grad()
        batch_loss().backward()
        optimiser.step()
        schedule.step()
        tell((step + 1) / steps)
