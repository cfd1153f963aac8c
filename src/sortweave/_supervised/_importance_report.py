"""Which nodes mattered: as a table, by name and on the graph."""

from dataclasses import dataclass

import pandas as pd
from matplotlib.figure import Figure

from sortweave._arrays import Array
from sortweave._reports import Section, draw_on_graph, picture
from sortweave._supervised._importance import MOST_SHUFFLED, REPEATS
from sortweave._supervised._predicted import Tested
from sortweave._wording import counted, quoted
from sortweave.graphs import Graph

_MOST_BARS, _MOST_NAMED, _SLIGHT = 20, 3, 0.01


@dataclass(frozen=True)
class Importance:
    drops: Array  # (repeats in all folds, nodes)
    graph: Graph
    tested: Tested

    def table(self) -> pd.DataFrame:
        """A row for each node. Those that stand out come first, and only they are ranked."""
        drops = pd.DataFrame(self.drops)
        columns = {"importance": drops.mean(), "std": drops.std()}
        names = self.tested.samples.inputs.nodes or self.graph.names or map(str, drops)
        table = pd.DataFrame({"node": list(names), **columns}).round(6)
        table["stands_out"] = table.importance > (2 * table["std"]).clip(lower=_SLIGHT)
        ranks = table.importance.where(table.stands_out, 0)
        return table.loc[ranks.sort_values(ascending=False, kind="stable").index]

    def headline(self) -> str:
        table = self.table()
        if clear := table.node[table.stands_out].tolist()[:_MOST_NAMED]:
            return f"The network relies most on {quoted(clear)}."
        return "No node stands out: what each adds alone is slight, or within its own noise."

    def section(self) -> Section:
        noun, table = self.tested.samples.noun, self.table()
        score, title = "R²", "Fall in R²"
        if self.tested.samples.y.ndim == 1:
            score, title = "mean probability of the true class", "Fall in probability"
        each = " in each fold" if self.tested.folds.any() else ""
        text = (
            f"One node's readings were shuffled among the test {noun}s, {REPEATS} times{each}. Its "
            f"importance is how far the network's {score} then fell. That shows what this network "
            "relies on, not what causes the target, and nodes that carry the same information can "
            "each seem unimportant."
        )
        if len(table) > MOST_SHUFFLED:
            text += f" Only the {MOST_SHUFFLED} nodes with the largest gradients were shuffled."
        if not table.stands_out.any():
            return Section("Which nodes mattered", [self.headline(), text], keeps_text=True)
        if rest := int((~table.stands_out).sum()):
            text += (
                f" The importance of {counted(rest, 'node')} is slight or within its "
                "noise, and is not ranked."
            )
        bars = table[table.stands_out][:_MOST_BARS]
        means = table.importance.where(table.stands_out, 0).sort_index().to_numpy()
        caption = "The mean, and one standard deviation over the shuffles to each side."
        pictures = [
            picture(caption, (4.8, max(2.4, 0.9 + 0.17 * len(bars))), _draw_bars, bars, title),
            picture("The same on the graph.", (5.0, 3.9), draw_on_graph, self.graph, means, title),
        ]
        return Section("Which nodes mattered", [text], (), pictures)


def _draw_bars(figure: Figure, table: pd.DataFrame, title: str) -> None:
    axes, places = figure.subplots(), range(len(table))
    axes.barh(places, table.importance, xerr=table["std"], error_kw={"linewidth": 1})
    axes.set_yticks(places, [name[:28] for name in table.node])
    axes.axvline(0, color="0.3", linewidth=0.8)
    axes.set(xlabel=title, ylim=(len(table) - 0.4, -0.6))
