"""Every processor's tiles, on the one at hand."""

import re
from pathlib import Path

import pytest
from llvmlite import binding, ir

from sortweave._ops._cpu import _target, _tile
from tests.helpers import run_python


@pytest.mark.parametrize(
    ("triple", "features", "name", "vectors", "side"),
    [
        ("x86_64-linux", "+avx,+avx2,+avx512f", "AVX-512", 4, 5),
        ("x86_64-linux", "+avx,+avx2,-avx512f", "AVX2", 2, 3),
        ("arm64-apple-darwin", "+neon", "NEON", 4, 5),
        ("x86_64-linux", "-avx,+sse2", "SSE", 2, 3),
    ],
)
def test_the_tile_follows_the_registers(triple, features, name, vectors, side):
    target = _target.target_of(triple, features)
    assert (target.name, target.tile_vectors, target.dots_side) == (name, vectors, side)


@pytest.mark.parametrize("target", ["AVX512", "AVX2", "NEON", "SSE"])
def test_each_tile_gives_exact_products(target):
    result = run_python(Path(__file__).with_name("check_tiles.py"), target)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize(
    ("target", "triple", "cpu", "multiply_add"),
    [
        (_target.AVX512, "x86_64-linux-gnu", "skylake-avx512", r"vfmadd\w+ps.*zmm"),
        (_target.AVX2, "x86_64-linux-gnu", "znver3", r"vfmadd\w+ps.*ymm"),
        (_target.NEON, "aarch64-linux-gnu", "neoverse-n1", r"fmla.*\.4s"),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_the_largest_tile_stays_in_registers(target, triple, cpu, multiply_add):
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    try:
        machine = binding.Target.from_triple(triple).create_target_machine(cpu, opt=3)
    except RuntimeError:
        pytest.skip(f"this LLVM cannot compile for {triple}")
    source = ir.Module()
    source.triple = triple
    _tile.tile_function(source, target, 32, _target.TILE_ROWS, target.tile_vectors)
    module = binding.parse_assembly(str(source))
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(module, passes)
    blocks = re.split(r"\n\.LBB\w+:", machine.emit_assembly(module))
    (inner,) = (block for block in blocks if re.search(multiply_add, block))
    inner = re.split(r"\n\s+(?:j|b\.)(?:ne|l|lt|b)\s", inner)[0]
    assert len(re.findall(multiply_add, inner)) == _target.TILE_ROWS * target.tile_vectors
    assert not re.search(r"[yz]mm.*rsp|rsp.*[yz]mm|\bq\d+.*\[sp", inner)
