"""The `sortweave` command. Heavy imports wait inside each command, so `--help` is instant."""

import atexit
import gc
import sys
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

import sortweave
from sortweave._cli._catalogs import recipes, studies
from sortweave._cli._flags import with_flag_groups
from sortweave._cli._series_flags import check, forecast, impute
from sortweave._cli._study import compare, report, study
from sortweave._cli._table_flags import fit, graph, predict
from sortweave._cli._train import train
from sortweave._cli._update import update

__all__ = ["main"]


def _with_plain_switches(parameters: list[Any]) -> list[Any]:
    """A switch takes no value, so its help shows no type."""
    for each in parameters:
        if getattr(each, "is_flag", False):
            each.metavar = ""
    return parameters


class _Command(TyperCommand):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_plain_switches(super().get_params(ctx))


class _Group(TyperGroup):
    def get_params(self, ctx: Any) -> list[Any]:
        return _with_plain_switches(super().get_params(ctx))


app = typer.Typer(
    cls=_Group, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
_PANELS: dict[str, tuple[Callable[..., None], ...]] = {
    "Your own data": (check, update, impute, forecast, fit, predict, graph),
    "Experiments with the layers": (train, recipes, study, studies, report, compare),
}
for panel, commands in _PANELS.items():
    for command in commands:
        app.command(cls=_Command, rich_help_panel=panel)(with_flag_groups(command))


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sortweave {sortweave.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Check, fill, forecast and classify the readings of a network of sensors.

    Each result stands beside simple baselines, with a verdict.

    It rests on two papers' layers, which are PyTorch modules in sortweave.nn:
    receptive graph layers (Vialatte, Gripon and Coppin), and OWA layers
    (Dominguez-Catena, Paternain and Galar). To repeat the experiments,
    list them with "sortweave studies" and run one with "sortweave study NAME".
    """


def _skip_last_collection() -> None:
    if "triton" not in sys.modules:  # which would report a leak
        gc.freeze()


def main() -> None:
    # Importing torch and scikit-learn makes a million objects that stay. Looking for garbage among
    # them takes a second while they load, and most of another at the exit.
    gc.set_threshold(50_000)
    atexit.register(_skip_last_collection)
    app(prog_name="sortweave")
