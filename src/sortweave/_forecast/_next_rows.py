"""One forecast in the user's units."""

from typing import Any, NamedTuple

from sortweave._arrays import Array
from sortweave._series import Series


class NextRows(NamedTuple):
    """The rows after a series' last, each as (horizon, channels, sensors)."""

    series: Series
    point: Array
    quantiles: dict[float, Array]

    def tables(self) -> tuple[Any, dict[float, Any]]:
        """The same as frames or arrays like the user's."""
        size = self.series.timeline.size
        index = self.series.step_labels(size, size + len(self.point))

        def table(values: Array) -> Any:
            matrix, columns = self.series.in_columns(values)
            return self.series.given.wrap(matrix, index, columns)

        return table(self.point), {level: table(each) for level, each in self.quantiles.items()}
