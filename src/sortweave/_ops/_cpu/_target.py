"""The vector registers of the processor that Numba compiles for, and the tiles that fill them."""

from typing import NamedTuple

from numba.core.registry import cpu_target

# More rows would need more pointers than x86 has registers for.
TILE_ROWS = 6


class Target(NamedTuple):
    name: str
    vector_bytes: int
    registers: int

    @property
    def tile_vectors(self) -> int:
        """The vectors across a product's tile. Each takes a register in every row, and one to be
        loaded into, and one more holds the row's factor."""
        return (self.registers - 1) // (TILE_ROWS + 1)

    @property
    def dots_side(self) -> int:
        """The side of a square of dot products that fits the registers, with the vectors of one
        side and one more."""
        return max(n for n in range(1, self.registers) if n * n + n + 1 <= self.registers)


AVX512, AVX2 = Target("AVX-512", 64, 32), Target("AVX2", 32, 16)
NEON, SSE = Target("NEON", 16, 32), Target("SSE", 16, 16)


def target_of(triple: str, features: str) -> Target:
    if triple.startswith(("aarch64", "arm64")):
        return NEON
    present = features.split(",")
    return AVX512 if "+avx512f" in present else AVX2 if "+avx" in present else SSE


TARGET = target_of(*cpu_target.target_context.codegen().magic_tuple()[::2])
