"""The weights that every ordered-average layer holds."""

import torch
from torch import Tensor

from sortweave._checks import check_flag, check_positive
from sortweave._ops.owa import normalize_operators
from sortweave.nn._operator_init import Init, fixed_operators

# Too small to show in a result, but on the side of the ReLU that has a gradient.
_BARELY_POSITIVE = 1e-12


class OperatorModule(torch.nn.Module):
    """Raw weights with a row for each operator, and a column for each rank."""

    def _make_operators(
        self,
        shape: tuple[int, int],
        *,
        init: Init,
        init_scale: float,
        learn_operators: bool,
        device: torch.device | str | None,
        dtype: torch.dtype | None,
    ) -> None:
        check_flag("learn_operators", learn_operators)
        self.init_scale = check_positive("init_scale", init_scale)
        self._start = fixed_operators(init, *shape)
        self._start_name = repr(init) if isinstance(init, str | float | int) else "..."
        self.weight = torch.nn.Parameter(
            torch.empty(shape, device=device, dtype=dtype), requires_grad=bool(learn_operators)
        )
        self.reset_parameters()

    @torch.no_grad()
    def reset_parameters(self) -> None:
        self.weight.uniform_(0, self.init_scale)
        if self._start is None:
            return
        start = torch.from_numpy(self._start * self.init_scale).to(self.weight)
        if self.weight.requires_grad:
            smallest = torch.finfo(start.dtype).tiny
            start = start.clamp_min(max(_BARELY_POSITIVE * self.init_scale, smallest))
        self.weight.copy_(torch.where(start.isnan(), self.weight, start))

    def operators(self) -> Tensor:
        """The normalised weights, a row for each operator. Column 0 weighs the top rank."""
        return normalize_operators(self.weight).to(self.weight.dtype)

    def _operator_repr(self, default_init: str) -> str:
        text = "" if self._start_name == repr(default_init) else f", init={self._start_name}"
        if self.init_scale != 1:
            text += f", init_scale={self.init_scale!r}"
        return text if self.weight.requires_grad else f"{text}, learn_operators=False"
