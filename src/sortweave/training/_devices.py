"""Choosing the device to train on."""

import torch


def resolve_device(name: str | torch.device) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    available = ["auto", "cpu"]
    if (accelerator := torch.accelerator.current_accelerator(check_available=True)) is not None:
        numbers = range(torch.accelerator.device_count())
        available += [accelerator.type, *(f"{accelerator.type}:{number}" for number in numbers)]
    if str(name) not in available:
        raise ValueError(
            f"On this machine and build of torch, the device must be one of "
            f"{', '.join(available)}; found {str(name)!r}."
        )
    return torch.device(name)
