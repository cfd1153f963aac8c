"""Every public layer in one module, so that each of PyTorch's tools meets them all."""

import torch

from sortweave import graphs, nn, surgery

SHAPE = (3, 5, 6)
ORDERS = ("sum", "total_variation", "max", "median", "entropy", "none")


def largest_square(x):
    return x.square().flatten(2).amax(2)


class Padded(torch.nn.Sequential):
    def forward(self, x):
        return self[0](x, mask=x[:, 0] > -0.5)


class Zoo(torch.nn.Module):
    def __init__(self, backend):
        super().__init__()
        torch.manual_seed(0)
        own = {"backend": backend}
        pool = {"backend": backend if backend in ("torch", "reference") else "auto"}
        grid = graphs.grid(SHAPE[1:])
        # Degrees of 0, 1, 2, 3 and 30.
        uneven = graphs.Graph(
            [[*range(30), 0, 1, 2, 3, 4, 5], [0] * 30 + [2, 3, 3, 4, 4, 4]], 30, num_targets=5
        )
        clusters = graphs.coarsen(grid)[0].clusters  # of 2 and of 4
        features = torch.randn(grid.num_edges, 2, device="cpu")
        ring = graphs.Graph([[*range(1, 30), 0], [*range(30)]], 30)
        row = graphs.grid(SHAPE[2:])
        pairs = graphs.coarsen(row)[0].clusters
        self.on_images = torch.nn.ModuleDict(
            {
                **{order: nn.OWA(3, 2, order=order, **own) for order in ORDERS},
                "own_order": nn.OWA(3, 2, order=largest_square, concat=False, **own),
                "fixed": nn.OWA(3, 2, init=["max", "median"], learn_operators=False, **own),
                "pool": nn.OWAPool2d(2, init="random", **pool),
                "padded_pool": nn.OWAPool2d(3, 2, 1, ceil_mode=True, channels=3, init=0.7, **pool),
                "wide_pool": nn.OWAPool2d(4, padding=1, init="random", **pool),
                "global_pool": nn.GlobalOWAPool(32, channels=3, init="random"),
                "operated": _operated(backend),
                "over_rows": nn.ReceptiveGraphConv(row, 3, 6, groups=3, **own),
                "pooled_rows": torch.nn.Sequential(
                    nn.GraphPool(pairs, "owa", channels=3, init="random"), nn.GraphUnpool(pairs)
                ),
                "tokens": nn.OWA(6, 2, dim=-1, per_position=True, **own),
                "padded": Padded(nn.OWA(3, 2, order="median", **own)),
            }
        )
        self.on_nodes = torch.nn.ModuleDict(
            {
                "along_edges": nn.OWA(3, 2, order="total_variation", graph=grid, **own),
                "learned": nn.ReceptiveGraphConv(grid, 3, 4, constraint="simplex", **own),
                "frozen": nn.ReceptiveGraphConv(grid, 3, 4, learn_scheme=False, bias=False, **own),
                "uneven": nn.ReceptiveGraphConv(uneven, 3, 2, 3, init="uniform", **own),
                "computed": nn.ReceptiveGraphConv(grid, 3, 4, edge_features=features, **own),
                "loopless": nn.ReceptiveGraphConv(ring, 3, 4, edge_features=features[:30], **own),
                "max_clusters": nn.GraphPool(clusters),
                "mean_clusters": nn.GraphPool(clusters, "mean"),
                "owa_clusters": nn.GraphPool(clusters, "owa", channels=3, init="random"),
            }
        )

    def narrowed(self):
        """One of each layer. A tracer takes seconds for each, and sees no backend in the others."""
        for name in {*self.on_images} - {"sum", "pool", "operated", "over_rows", "tokens"}:
            del self.on_images[name]
        for name in {*self.on_nodes} - {"frozen", "uneven", "computed"}:
            del self.on_nodes[name]
        return self

    def forward(self, x):
        outputs = {name: layer(x) for name, layer in self.on_images.items()}
        return outputs | {name: layer(x.flatten(2)) for name, layer in self.on_nodes.items()}


def _operated(backend):
    conv = surgery.insert_owa(torch.nn.Conv2d(3, 2, 2, stride=2, padding=1), "", 2)
    layer = surgery.convert_convs(conv, torch.zeros(1, *SHAPE))
    layer.backend = layer.owa.backend = backend
    torch.nn.init.normal_(layer.weight, std=0.2)
    return layer


def images(batch, seed=0):
    return torch.randn(batch, *SHAPE, generator=torch.Generator().manual_seed(seed))


def loss(outputs):
    return sum(
        y.float().sin().sum() if y.dtype != torch.float64 else y.sin().sum()
        for y in outputs.values()
    )


def trainable(model):
    return {name: p for name, p in model.named_parameters() if p.requires_grad}


def with_gradients(model, x, forward=None):
    """Every output, and the gradients of the input and of every parameter."""
    x = x.detach().requires_grad_()
    torch._dynamo.maybe_mark_dynamic(x, 0)
    outputs, inputs = (model if forward is None else forward)(x), {"x": x} | trainable(model)
    gradients = torch.autograd.grad(loss(outputs), list(inputs.values()))
    return outputs | {f"d/{name}": each for name, each in zip(inputs, gradients, strict=True)}
