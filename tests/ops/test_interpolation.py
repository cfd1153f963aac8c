import pandas as pd
import pytest
import torch

from sortweave._ops.interpolation import interpolated


@pytest.mark.parametrize("shape", [(1, 1, 1), (3, 9, 2, 5), (5, 40, 33)])
@pytest.mark.parametrize("missing", [0, 0.5, 0.95])
def test_both_backends_draw_the_lines_that_pandas_does(shape, missing):
    random = torch.Generator().manual_seed(0)
    x = torch.randn(shape, generator=random)
    x[torch.rand(shape, generator=random) < missing] = torch.nan
    kernel, plain = interpolated(x, backend="numba"), interpolated(x, backend="torch")
    torch.testing.assert_close(kernel, plain)
    rows = slice(shape[1] // 3, shape[1] // 2 + 1)
    for backend in ("numba", "torch"):
        torch.testing.assert_close(
            interpolated(x, rows, backend), [each[:, rows] for each in plain]
        )
    columns = pd.DataFrame(x.movedim(1, 0).flatten(1).numpy())
    expected = columns.interpolate(limit_direction="both").fillna(0).to_numpy(copy=True)
    torch.testing.assert_close(kernel.values.movedim(1, 0).flatten(1), torch.from_numpy(expected))
