"""Pictures of what a model's layers have learned."""

from sortweave.plots._models import operators, schemes

__all__ = ["operators", "schemes"]
