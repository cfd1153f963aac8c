"""The one sum from which the layer and all its derivatives follow.

With `y` standing for the gradient of the output, over the edges e from source j to target i,

    form = sum over e, k, p, q of scheme[e, k] * weight[k, p, q] * x[j, p] * y[i, q]

Its partial derivative by `y` is the output, and those by the other three are their gradients. It is
linear in each operand, so a partial's own derivatives are partials again. A backend therefore needs
one function, and serves derivatives of any order.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from torch import Tensor


class Operands(NamedTuple):
    """A partial does not depend on its own operand, which may then be a placeholder."""

    x: Tensor  # (sources, P)
    scheme: Tensor  # (edges, K)
    weight: Tensor  # (K, P, Q)
    y: Tensor  # (targets, Q)

    def reversed(self) -> "Operands":
        """The operands of the same form on the reversed edges."""
        return Operands(self.y, self.scheme, self.weight.mT, self.x)


class Wanted(NamedTuple):
    x: bool = False
    scheme: bool = False
    weight: bool = False
    y: bool = False

    def reversed(self) -> "Wanted":
        return self._replace(x=self.y, y=self.x)

    @property
    def mixing(self) -> bool:
        """Whether each target's sources must be mixed by the scheme."""
        return self.weight or self.y

    @property
    def unmixing(self) -> bool:
        """Whether `y` must be passed back through the weights, to the edges."""
        return self.x or self.scheme


class Partials(NamedTuple):
    x: Tensor | None = None
    scheme: Tensor | None = None
    weight: Tensor | None = None
    y: Tensor | None = None

    def reversed(self) -> "Partials":
        weight = None if self.weight is None else self.weight.mT
        return Partials(self.y, self.scheme, weight, self.x)


def pull_back(
    partials: Callable[[Operands, Wanted], Sequence[Tensor | None]],
    operands: Operands,
    grads: Sequence[Tensor | None],
    needed: Sequence[bool],
) -> list[Tensor | None]:
    """The operands' gradients, from those of their partials. Each of these takes its own operand's
    place in the form, whose partials by the other three are then added up."""
    totals: list[Tensor | None] = [None] * len(operands)
    for place, grad in enumerate(grads):
        wanted = Wanted(*(needed[other] and other != place for other in range(len(operands))))
        if grad is None or not any(wanted):
            continue
        replaced = operands._replace(**{Operands._fields[place]: grad})
        for other, term in enumerate(partials(replaced, wanted)):
            if term is not None:
                total = totals[other]
                totals[other] = term if total is None else total + term
    return totals
