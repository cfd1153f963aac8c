"""Augmentation of whole batches, on the batch's device."""

import torch
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave._placement import moved
from sortweave.training._recipe import AugmentTable


def check_augment(table: AugmentTable, shape: tuple[int, ...]) -> None:
    if not (table.flip or table.pad or table.crop):
        return
    if len(shape) != 3:
        raise UserValueError(
            "augment.flip, pad and crop need images, of shape (channels, height, width); found "
            f"samples of shape {shape}. Remove them (--set augment=)."
        )
    side = min(shape[1:])
    if table.pad >= side or (table.crop or 0) > side:
        raise UserValueError(
            f"augment.pad must be below the images' side of {side}, and augment.crop at most "
            f"that; found pad = {table.pad} and crop = {table.crop}."
        )


def center_crop(x: Tensor, side: int | None) -> Tensor:
    if side is None:
        return x
    top, left = ((size - side) // 2 for size in x.shape[2:])
    return x[:, :, top : top + side, left : left + side]


def augment(x: Tensor, table: AugmentTable, generator: torch.Generator) -> Tensor:
    """Crop, flip, and change brightness and contrast, afresh for each sample.

    The few random numbers come from the CPU, so a seed gives the same batches on every device.
    """

    def uniform(limit: float) -> Tensor:
        draws = torch.rand(len(x), *[1] * (x.ndim - 1), generator=generator)
        return moved(limit * (2 * draws - 1), x.device)

    if table.flip or table.pad or table.crop:
        x = _move_pixels(x, table, generator)
    if table.brightness:
        x = x + uniform(table.brightness)
    if table.contrast:
        mean = x.mean(tuple(range(2, x.ndim)), keepdim=True)
        x = mean + (x - mean) * (1 + uniform(table.contrast))
    return x


def _move_pixels(x: Tensor, table: AugmentTable, generator: torch.Generator) -> Tensor:
    """Reflect-pad, crop and flip in one gather, with no padded copy."""
    batch, channels, height, width = x.shape

    def crop_along(size: int) -> Tensor:
        side = table.crop or size
        starts = torch.randint(
            -table.pad, size + table.pad - side + 1, (batch, 1), generator=generator
        )
        places = (moved(starts, x.device) + torch.arange(side, device=x.device)).abs()
        return torch.minimum(places, 2 * (size - 1) - places)

    rows, columns = crop_along(height), crop_along(width)
    if table.flip:
        flipped = torch.rand(batch, 1, generator=generator) < 0.5
        columns = torch.where(moved(flipped, x.device), columns.flip(1), columns)
    pixels = rows[:, :, None] * width + columns[:, None, :]
    picked = x.flatten(2).gather(2, pixels.view(batch, 1, -1).expand(-1, channels, -1))
    return picked.unflatten(2, pixels.shape[1:])
