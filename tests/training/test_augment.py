import pytest
import torch
from torch.testing import assert_close

from sortweave.training._augment import augment, center_crop
from sortweave.training._recipe import AugmentTable


def augmented(image, count, **options):
    batch = image.expand(count, *image.shape)
    return augment(batch, AugmentTable(**options), torch.Generator().manual_seed(0))


def distinct(images):
    return {tuple(image.flatten().tolist()) for image in images}


@pytest.mark.parametrize(("pad", "crop"), [(2, None), (0, 3), (1, 4)])
def test_the_outcomes_are_exactly_the_crops_of_the_reflected_image_and_their_flips(
    pad, crop, device
):
    image = torch.arange(2 * 5 * 6.0).view(2, 5, 6)
    padded = torch.nn.functional.pad(image, [pad] * 4, "reflect")
    crops = padded.unfold(1, crop or 5, 1).unfold(2, crop or 6, 1).flatten(1, 2).transpose(0, 1)
    found = augmented(image.to(device), 1500, pad=pad, crop=crop, flip=True)
    assert distinct(found) == distinct(crops) | distinct(crops.flip(3))


def test_half_the_images_are_flipped():
    found = augmented(torch.tensor([[[0.0, 1]]]), 4000, flip=True)
    assert found[:, 0, 0, 0].mean().item() == pytest.approx(0.5, abs=0.03)


def test_brightness_shifts_and_contrast_scales_about_each_channels_mean():
    image = torch.tensor([[[0.0, 2]], [[10.0, 14]]])
    shift = (augmented(image, 2000, brightness=0.25) - image).flatten(1)
    assert_close(shift, shift[:, :1].expand_as(shift))
    assert [float(end) for end in shift.aminmax()] == pytest.approx([-0.25, 0.25], abs=0.01)
    scaled = augmented(image, 2000, contrast=0.8)
    assert_close(scaled.mean((2, 3)), torch.tensor([1.0, 12]).expand(2000, 2))
    factor = scaled[:, 0, 0, 1] - 1
    assert [float(end) for end in factor.aminmax()] == pytest.approx([0.2, 1.8], abs=0.01)


def test_the_center_crop():
    x = torch.randn(2, 3, 32, 32)
    assert torch.equal(center_crop(x, 24), x[:, :, 4:28, 4:28])
