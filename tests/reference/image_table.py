"""PyTorch's results for tests/nn/image_table.cpp: convolution, pooling, batch and group norm."""

from functools import partial

import torch
from op_table import Table
from torch import Tensor, nn
from torch.nn import functional


def trained(module: nn.Module) -> nn.Module:
    """Replaces a norm's ones and zeros, which would hide mistakes."""
    for x in module.state_dict().values():
        x.copy_(torch.rand(x.shape) + 0.5 if x.is_floating_point() else 3)
    return module


def add_convolutions(table: Table) -> None:
    table.op("conv1d", functional.conv1d, (2, 2, 5), (3, 2, 2), (3,))
    table.op("conv1d unbatched", functional.conv1d, (2, 5), (3, 2, 2))
    table.op("conv2d", functional.conv2d, (2, 2, 3, 4), (2, 2, 2, 3), (2,))
    table.op("conv2d unbatched", functional.conv2d, (2, 3, 3), (2, 2, 1, 1))
    table.op("conv2d empty batch", functional.conv2d, (0, 2, 3, 3), (2, 2, 2, 2), (2,))
    table.op("conv_transpose2d", functional.conv_transpose2d, (2, 2, 2, 2), (2, 3, 2, 2), (3,))
    table.layer("Conv1d", nn.Conv1d(4, 2, 3, stride=2, padding=3, dilation=2, groups=2), (2, 4, 6))
    table.layer("Conv2d", nn.Conv2d(1, 3, 3, padding=1), (2, 1, 3, 3))
    table.layer(
        "Conv2d with every option",
        nn.Conv2d(4, 2, (2, 3), (2, 1), (1, 2), (1, 2), groups=2, bias=False),
        (1, 4, 4, 3),
    )
    table.layer("Conv2d depthwise", nn.Conv2d(3, 3, 3, 2, 1, groups=3), (1, 3, 4, 5))
    table.layer(
        "ConvTranspose2d",
        nn.ConvTranspose2d(2, 4, (3, 2), (2, 3), (1, 0), (1, 2), groups=2, dilation=(1, 2)),
        (1, 2, 2, 2),
    )
    table.layer(
        "ConvTranspose2d padded by dilation",
        nn.ConvTranspose2d(2, 1, 2, output_padding=1, dilation=2),
        (2, 2, 2),
    )


def add_pooling(table: Table) -> None:
    table.layer("MaxPool1d", nn.MaxPool1d(3, 2, 1, 2), (2, 2, 8))
    table.layer("MaxPool2d", nn.MaxPool2d(2), (2, 2, 4, 5))
    table.layer("MaxPool2d overlapping", nn.MaxPool2d((3, 2), 2, 1, ceil_mode=True), (2, 6, 5))
    table.op(
        "max_pool2d of ties",
        partial(functional.max_pool2d, kernel_size=2),
        torch.ones(1, 2, 2, 4),
        smooth=False,
    )
    table.layer("AvgPool1d", nn.AvgPool1d(3, 2, 1), (2, 2, 6))
    table.layer("AvgPool2d", nn.AvgPool2d(2), (2, 2, 4, 5))
    table.layer("AvgPool2d ceil", nn.AvgPool2d(3, 2, 1, ceil_mode=True), (1, 2, 6, 5))
    table.layer("AvgPool2d without padding", nn.AvgPool2d(3, 2, 1, True, False), (2, 6, 5))
    table.layer("AdaptiveAvgPool1d", nn.AdaptiveAvgPool1d(3), (2, 2, 7))
    table.layer("AdaptiveAvgPool2d", nn.AdaptiveAvgPool2d((3, 4)), (1, 2, 5, 3))
    table.layer("AdaptiveAvgPool2d global", nn.AdaptiveAvgPool2d(1), (2, 2, 3, 3))
    table.layer("Upsample", nn.Upsample(scale_factor=2), (2, 2, 2, 2))
    table.layer("Upsample about twice", nn.Upsample(scale_factor=2.3), (1, 1, 2, 5))
    table.layer("Upsample to a size", nn.Upsample((7, 2)), (1, 2, 3, 5))
    table.layer("Upsample bilinear", nn.Upsample(scale_factor=1.7, mode="bilinear"), (1, 2, 3, 4))
    table.layer(
        "Upsample aligned", nn.Upsample((5, 1), mode="bilinear", align_corners=True), (1, 2, 3, 4)
    )


def add_norms(table: Table) -> None:
    table.op(
        "batch_norm", lambda x: functional.batch_norm(x, None, None, training=True), (3, 2, 2, 1, 2)
    )
    table.op("group_norm", partial(functional.group_norm, num_groups=2), (2, 6))
    table.layer("BatchNorm1d", trained(nn.BatchNorm1d(3)), (5, 3))
    table.layer("BatchNorm1d cumulative", trained(nn.BatchNorm1d(2, momentum=None)), (2, 2, 4))
    table.layer("BatchNorm2d", trained(nn.BatchNorm2d(3, eps=0.01, momentum=0.3)), (2, 3, 2, 3))
    table.layer("BatchNorm2d evaluating", trained(nn.BatchNorm2d(3)).eval(), (2, 3, 2, 2))
    table.layer(
        "BatchNorm2d bare",
        nn.BatchNorm2d(2, affine=False, track_running_stats=False).eval(),
        (2, 2, 2, 2),
    )
    table.layer("GroupNorm", trained(nn.GroupNorm(2, 4)), (2, 4, 2, 3))


def add_cnn(table: Table) -> None:
    # A bias before batch norm has a gradient of pure rounding error, which Adam would magnify.
    cnn = nn.Sequential(
        nn.Conv2d(1, 4, 3, padding=1, bias=False),
        nn.BatchNorm2d(4),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(4, 6, 3, padding=1),
        nn.ReLU(),
        nn.BatchNorm2d(6),
        nn.AvgPool2d(2),
        nn.Flatten(),
        nn.Linear(24, 5),
    )

    def loss(model: nn.Module, images: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(model(images), labels)

    table.adam_run("cnn", cnn, loss, (12, 1, 8, 8), torch.arange(12) % 5)


def main() -> None:
    table = Table("image_table")
    add_convolutions(table)
    add_pooling(table)
    add_norms(table)
    add_cnn(table)
    table.save()


if __name__ == "__main__":
    main()
