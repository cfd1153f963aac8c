"""Put both layers into a pretrained ResNet-50, check that nothing is lost, and fine-tune it.

    pip install transformers
    python examples/resnet50.py

The first run downloads microsoft/resnet-50, about 100 MB. The photographs come with scikit-learn.
"""

import tempfile
from pathlib import Path

import torch
from sklearn.datasets import load_sample_images
from torch import Tensor
from transformers import AutoModelForImageClassification

import sortweave
from sortweave import surgery

NAME = "microsoft/resnet-50"
PLACES = [f"resnet.encoder.stages.{stage}.layers.1.layer.1.convolution" for stage in (0, 1)]
TOLERANCE = 1e-4


def photographs() -> Tensor:
    """The centres of two photographs, scaled as for ImageNet."""
    pixels = torch.stack([torch.tensor(image) for image in load_sample_images().images])
    centers = pixels[:, :, 106:533].permute(0, 3, 1, 2) / 255
    small = torch.nn.functional.interpolate(centers, 224, mode="bilinear", antialias=True)
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    return (small - mean) / std


@torch.no_grad()
def check(step: str, model: torch.nn.Module, x: Tensor, expected: Tensor) -> None:
    gap = (model(x).logits - expected).abs().max().item()
    print(f"{step}: the logits differ by at most {gap:.1e}")
    if not gap <= TOLERANCE:
        raise SystemExit(f"That is above {TOLERANCE}.")


def fine_tune(model: torch.nn.Module, x: Tensor, labels: Tensor) -> None:
    """A few steps, in evaluation mode since two images are too few for batch norm."""
    start = {name: p.detach().clone() for name, p in model.named_parameters()}
    optimizer = torch.optim.Adam(model.parameters(), lr=1e-5)
    for step in range(4):
        optimizer.zero_grad()
        loss = model(x, labels=labels).loss
        loss.backward()
        optimizer.step()
        print(f"Step {step + 1}: loss {loss.item():.3f}")
    moves = {name: (p - start[name]).abs() for name, p in model.named_parameters()}
    for what, parts in {
        "OWA operators": [moves[f"{place}.owa.weight"] for place in PLACES],
        "widened inputs": [moves[f"{place}.weight"][:, -16:] for place in PLACES],
        "schemes": [move for name, move in moves.items() if name.endswith(".scheme")],
    }.items():
        least = min(part.max().item() for part in parts)
        print(f"All {len(parts)} layers' {what} have moved, by at least {least:.1e}")
        if not least > 0:
            raise SystemExit("Some did not learn.")


def main() -> None:
    torch.manual_seed(0)
    resnet, x = AutoModelForImageClassification.from_pretrained(NAME).eval(), photographs()
    with torch.no_grad():
        logits = resnet(x).logits
    print("ResNet-50 sees:", [resnet.config.id2label[i] for i in logits.argmax(1).tolist()])
    print(len(surgery.owa_places(resnet, x)), "places can take an OWA layer.")

    with_owa = surgery.insert_owa(resnet, PLACES, features=16)
    check("OWA", with_owa, x, logits)
    on_graphs = surgery.convert_convs(resnet, x)
    check("Graph layers", on_graphs, x, logits)
    check("Graph layers, then OWA", surgery.insert_owa(on_graphs, PLACES, features=16), x, logits)
    model = surgery.convert_convs(with_owa, x)
    check("OWA, then graph layers", model, x, logits)

    fine_tune(model, x, labels=logits.argmax(1).flip(0))  # teach it to swap the two
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        sortweave.save(model, Path(folder, "tuned.safetensors"))
        rebuilt = sortweave.load(Path(folder, "tuned.safetensors"), resnet)
        check("Saved and rebuilt", rebuilt, x, model(x).logits)


if __name__ == "__main__":
    main()
