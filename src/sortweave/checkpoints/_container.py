"""A safetensors file with a kind, a format version, a JSON description and a checksum."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import safetensors
import safetensors.torch
import torch
from torch import Tensor

from sortweave._errors import UserValueError
from sortweave._files import write_atomically

_VERSIONS = {
    "model": 1,
    "training state": 1,
    "layer record": 1,
    "estimator": 3,
    "series estimator": 3,
}


def digest(tensors: Mapping[str, Tensor], text: str = "") -> str:
    """The SHA-256 of some text and of the tensors' names, types, shapes and values."""
    sha256 = hashlib.sha256(text.encode())
    for name in sorted(tensors):
        tensor = tensors[name].detach().cpu().contiguous()
        sha256.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            sha256.update(tensor.flatten().view(torch.uint8).numpy().data)
    return sha256.hexdigest()


def write_tensors(
    path: Path, kind: str, tensors: Mapping[str, Tensor], content: dict[str, Any]
) -> None:
    # safetensors refuses tensors that share memory or are channels-last, so give it copies.
    copies = {
        name: tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in tensors.items()
    }
    text = json.dumps({"kind": kind, "version": _VERSIONS[kind], **content})
    metadata = {"sortweave": text, "sha256": digest(copies, text)}
    write_atomically(path, safetensors.torch.save(copies, metadata))


def read_tensors(
    path: Path, kind: str, remedy: str, *other_kinds: str
) -> tuple[dict[str, Tensor], dict[str, Any]]:
    def refusal(found: str, remedy: str = remedy) -> UserValueError:
        return UserValueError(f"Expected a sortweave {kind} in {path}; found {found}. {remedy}")

    if not path.is_file():
        raise refusal("a folder" if path.is_dir() else "no such file", "Check the path.")
    try:
        with safetensors.safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            # Copies, since the mapped file may be replaced while they are in use.
            tensors = {name: file.get_tensor(name).clone() for name in list(file.keys())}
    except safetensors.SafetensorError as error:
        raise refusal(f"a file that is cut short or is not safetensors ({error})") from None
    if "sortweave" not in metadata:
        raise refusal("plain safetensors", "Read it with safetensors.torch.load_file.")
    try:
        content = json.loads(metadata["sortweave"])
        found_kind, version = content["kind"], int(content["version"])
    except (ValueError, KeyError, TypeError):
        raise refusal("a damaged description") from None
    if found_kind not in (kind, *other_kinds):
        raise refusal(f"a {found_kind}", "Check the path.")
    if version > (newest := _VERSIONS[found_kind]):
        raise refusal(f"format version {version}, above {newest}", "Upgrade sortweave.")
    if digest(tensors, metadata["sortweave"]) != metadata.get("sha256"):
        raise refusal("a damaged file, whose content does not match its checksum")
    return tensors, content
