"""The first layers of a pretrained ResNet-18, with the detector's own head on them."""

from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_eval

from armsight.errors import ArmsightError, option

DEFAULT_WEIGHTS = "timm/resnet18.a1_in1k"
_FILE = "model.safetensors"


class ResidualBlock(nn.Module):
    """A ResNet's basic block, with its batch norms folded into its convolutions."""

    def __init__(self, first: nn.Module, second: nn.Module, shortcut: nn.Module) -> None:
        super().__init__()
        self.first = first
        self.second = second
        self.shortcut = shortcut

    def forward(self, planes: Tensor) -> Tensor:
        """Add the two convolutions' result to the shortcut's."""
        return self.second(self.first(planes).relu_()).add_(self.shortcut(planes)).relu_()


class LandmarkNetwork(nn.Module):
    """The frozen first layers of a ResNet-18, and a small trainable head that gives heatmaps."""

    def __init__(self, resnet: dict[str, Tensor], landmarks: int) -> None:
        super().__init__()

        def block(name: str, stride: int = 1) -> ResidualBlock:
            first = _fused(resnet, f"{name}.conv1", f"{name}.bn1", stride)
            second = _fused(resnet, f"{name}.conv2", f"{name}.bn2")
            shortcut = _fused(resnet, f"{name}.downsample.0", f"{name}.downsample.1", stride) if stride > 1 else None
            return ResidualBlock(first, second, shortcut or nn.Identity())

        stem = _fused(resnet, "conv1", "bn1", 2), nn.MaxPool2d(3, 2, 1), nn.ReLU(inplace=True)
        self.fine = nn.Sequential(*stem, block("layer1.0")).requires_grad_(False)
        self.coarse = nn.Sequential(block("layer1.1"), block("layer2.0", 2)).requires_grad_(False)
        self.change = _layer(2, 16, 4, stride=4)
        self.near = _layer(64 + 16, 32, 1)
        self.middle = _layer(128 + 32, 96, 1)
        self.far = nn.Sequential(_layer(96, 96, 3, stride=2), _layer(96, 96, 3), _layer(96, 96, 3, dilation=2))
        self.merge = _layer(96, 96, 3)
        self.narrow = _layer(96, 32, 1)
        self.detail = nn.Conv2d(32, landmarks + 1, 3, padding=1)
        self.rough = nn.Conv2d(96, landmarks + 1, 1)
        nn.init.constant_(self.rough.bias, -5)  # type: ignore[arg-type]

    def forward(self, planes: Tensor) -> Tensor:
        """Return log odds at a quarter of the input's size: a plane for each landmark, and last the arm's mask."""
        return self.head(*self.frozen(planes))

    def frozen(self, planes: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the head's inputs, which training leaves as they are: fine and coarse features, and the change."""
        fine = self.fine(planes[:, :3])
        return fine, self.coarse(fine), planes[:, 3:]

    def head(self, fine: Tensor, coarse: Tensor, change: Tensor) -> Tensor:
        """Turn what `frozen` gave into the log odds."""
        near = self.near(torch.cat([fine, self.change(change)], 1))
        middle = self.middle(torch.cat([coarse, nn.functional.avg_pool2d(near, 2)], 1))
        middle = self.merge(middle + _doubled(self.far(middle), "nearest"))
        detail = self.detail(near + _doubled(self.narrow(middle), "nearest"))
        return detail + _doubled(self.rough(middle), "bilinear")


def load_resnet(source: str) -> dict[str, Tensor]:
    """Load weights from a folder that holds model.safetensors, or by name from the Hugging Face hub."""
    path = Path(source) / _FILE if Path(source).is_dir() else _download(source)
    try:
        weights = load_file(path)
        LandmarkNetwork(weights, 1)(torch.zeros(1, 5, 32, 32))
    except (OSError, SafetensorError, KeyError, RuntimeError) as error:
        raise ArmsightError(
            f"{path} does not hold a ResNet-18 with timm's names ({error}). Use the {_FILE} of {DEFAULT_WEIGHTS}."
        ) from error
    return weights


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(name, _FILE)
        return Path(cached if isinstance(cached, str) else hf_hub_download(name, _FILE))
    except Exception as error:  # The hub's client raises its HTTP library's kinds as well as its own.
        raise ArmsightError(
            f"The weights {name!r} are no folder, and could not be had from the Hugging Face hub "
            f"({type(error).__name__}). "
            f"Put the {_FILE} of {DEFAULT_WEIGHTS} in a folder and name it with {option('weights')}."
        ) from error


def _fused(resnet: dict[str, Tensor], convolution: str, norm: str, stride: int = 1) -> nn.Conv2d:
    outputs, inputs, size, _ = resnet[f"{convolution}.weight"].shape
    layers = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs)
    for layer, name in zip(layers, (convolution, norm), strict=True):
        layer.eval().load_state_dict({key: resnet[f"{name}.{key}"] for key in layer.state_dict()})
    return fuse_conv_bn_eval(*layers)


def _layer(inputs: int, outputs: int, size: int, stride: int = 1, dilation: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, dilation * (size == 3), dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


def _doubled(planes: Tensor, mode: str) -> Tensor:
    return nn.functional.interpolate(planes, scale_factor=2, mode=mode)
