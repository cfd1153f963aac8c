"""What the readers of image files share."""

from pathlib import Path

import numpy as np
import torch

from sortweave._arrays import Array
from sortweave._errors import UserValueError
from sortweave.data._dataset import Split


def damaged(path: Path, expected: str, found: str) -> UserValueError:
    return UserValueError(
        f"{path} is cut short or is another kind of file: expected {expected}; found {found}. "
        "Replace it, or delete it to have it downloaded."
    )


def image_split(pixels: Array, classes: Array, count: int, labels_path: Path) -> Split:
    """Bytes as values from 0 to 1, with their checked classes."""
    if len(classes) != len(pixels):
        raise damaged(labels_path, f"{len(pixels):,} labels, one an image", f"{len(classes):,}")
    if classes.max() >= count:
        raise damaged(labels_path, f"labels from 0 to {count - 1}", str(classes.max()))
    x = torch.from_numpy(pixels.astype(np.float32)).div_(255)
    return Split(x, torch.from_numpy(classes.astype(np.int64)))
