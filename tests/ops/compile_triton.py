"""Compile every Triton kernel for an H100, without one, and print what came out as JSON."""

import json
import re

import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource

from sortweave._ops.graph_conv import _triton_kernels as graph_conv
from sortweave._ops.owa import _triton_kernels as owa

KERNELS = [
    graph_conv.mix,
    graph_conv.scheme_gradient,
    owa.mix,
    owa.input_gradient,
    owa.operator_gradients,
]
SIZES = {"width", "channels", "kernel_size", "features", "size", "copied"}
FIXED = {
    "first": "i32",
    "starts": "*i64",
    "sources": "*i64",
    "rankings": "*i64",
    "by_sample": "*fp32",
}
LARGEST = {"EDGES": 32, "WEIGHTS": 32, "COLUMNS": 128, "RANKS": 32, "FEATURES": 32, "PLACES": 128}


def compiled(kernel, dtype, precision, sizes_of_one):
    # At a launch, Triton turns each size that equals 1 into a constant.
    constants = (
        {**dict.fromkeys(LARGEST, 16), **dict.fromkeys(SIZES, 1)} if sizes_of_one else LARGEST
    )
    constants = {
        n: v for n, v in {**constants, "PRECISION": precision}.items() if n in kernel.arg_names
    }
    signature = {}
    for name in kernel.arg_names:
        if name in constants:
            signature[name] = "constexpr"
        elif name.endswith("strides"):
            signature[name] = ("i32",) * 3
        else:
            signature[name] = "i32" if name in SIZES else FIXED.get(name, f"*{dtype}")
    code = triton.compile(ASTSource(kernel, signature, constants), GPUTarget("cuda", 90, 32))
    return {
        "name": f"{kernel.fn.__module__}.{kernel.fn.__name__} {dtype} {precision} {sizes_of_one}",
        "binary": len(code.asm["cubin"]),
        "sm_90": ".target sm_90" in code.asm["ptx"],
        "atomics": re.findall(r"\b(?:atom|red)\.", code.asm["ptx"]),
        "offsets": sorted(set(re.findall(r"tt\.addptr.*, \S*?(i\d+)", code.asm["ttir"]))),
        "shared_memory": code.metadata.shared,
    }


VARIANTS = [
    ("fp32", "ieee", False),
    ("fp32", "tf32", False),
    ("bf16", "ieee", False),
    ("fp16", "ieee", False),
    ("fp32", "ieee", True),
]
print(json.dumps([compiled(kernel, *variant) for kernel in KERNELS for variant in VARIANTS]))
