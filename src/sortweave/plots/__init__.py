"""Pictures of what the layers have learned."""

__all__: list[str] = []
