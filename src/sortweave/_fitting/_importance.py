"""Which nodes mattered: as a table, by name and on the graph."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from sortweave._fitting._graph_summary import draw_on_graph
from sortweave._fitting._problem import Problem
from sortweave._reports import Section, picture
from sortweave._tasks import CLASSIFICATION
from sortweave._wording import quoted
from sortweave.estimators import MOST_SHUFFLED, REPEATS
from sortweave.graphs import Array, Graph

_MOST_BARS, _MOST_NAMED, _SLIGHT = 20, 3, 0.01


@dataclass(frozen=True)
class Importance:
    problem: Problem
    falls: Array  # (repeats, nodes)

    def table(self) -> pd.DataFrame:
        """The most important first."""
        falls = pd.DataFrame(self.falls)
        columns = {"importance": falls.mean(), "std": falls.std()}
        table = pd.DataFrame({"node": self.problem.columns.node_names, **columns}).round(6)
        return table.sort_values("importance", ascending=False, kind="stable")

    def headline(self) -> list[str]:
        table = self.table()
        clear = table.node[table.importance > (2 * table["std"]).clip(lower=_SLIGHT)].tolist()[
            :_MOST_NAMED
        ]
        return [f"The network relies most on {quoted(clear)}."] if clear else []

    def section(self, graph: Graph) -> Section:
        noun, table = self.problem.samples.noun, self.table()
        score, title = "R²", "Fall in R²"
        if self.problem.task == CLASSIFICATION:
            score, title = "mean probability of the true class", "Fall in probability"
        each = " in each fold" * (len(self.problem.folds) > 1)
        text = (
            f"One node's readings were shuffled among the test {noun}s, {REPEATS} times{each}. Its "
            f"importance is how far the network's {score} then fell. That shows what this network "
            "relies on, not what causes the target, and nodes that carry the same information can "
            "each seem unimportant. `importance.csv` has every node."
        )
        if len(table) > MOST_SHUFFLED:
            text += f" Only the {MOST_SHUFFLED} nodes with the largest gradients were shuffled."
        bars, means = table[:_MOST_BARS], table.importance.sort_index().to_numpy()
        caption = "The mean, and one standard deviation over the shuffles to each side."
        pictures = [
            picture(caption, (4.8, max(2.4, 0.9 + 0.17 * len(bars))), _draw_bars, bars, title),
            picture("The same on the graph.", (5.0, 3.9), draw_on_graph, graph, means, title),
        ]
        return Section("Which nodes mattered", [text], (), pictures)


def _draw_bars(figure: Figure, table: pd.DataFrame, title: str) -> None:
    axes, places = figure.subplots(), range(len(table))
    axes.barh(places, table.importance, xerr=table["std"], error_kw={"linewidth": 1})
    axes.set_yticks(places, [name[:28] for name in table.node])
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.set(xlabel=title, ylim=(len(table) - 0.4, -0.6))
