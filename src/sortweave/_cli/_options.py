"""The options and the output that several commands share."""

import re
import sys
import tomllib
from typing import Annotated, Any

import typer

from sortweave._errors import UserValueError

Settings = Annotated[
    list[str] | None,
    typer.Option(
        "--set",
        metavar="KEY=VALUE",
        help="Change a recipe's key, as in training.epochs=5; KEY= removes it. May be repeated.",
    ),
]
Device = Annotated[str, typer.Option(metavar="D", help="auto, cpu, cuda or cuda:N.")]
Quiet = Annotated[bool, typer.Option("--quiet", help="Show no progress.")]

_FLAGS = {"groups": "--group", "index": "--start", "quantities": "--quantity"}
_SECONDS = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_SETTINGS = ("strict",)


def parse_setting(setting: str) -> tuple[str, Any]:
    """KEY=VALUE, where VALUE is TOML, or text without its quotes, or nothing."""
    key, equals, text = (part.strip() for part in setting.partition("="))
    if not key or not equals:
        raise UserValueError(f"--set takes KEY=VALUE, as in training.epochs=5; found {setting!r}.")
    if not text:
        return key, None
    if text.lower() in ("true", "false"):
        text = text.lower()
    try:
        return key, tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        return key, text


def parse_seconds(text: str, flag: str) -> float:
    found = re.fullmatch(r"(\d+\.?\d*) ?([smhd])", text.strip().lower())
    if not found or not float(found[1]):
        raise UserValueError(
            f"{flag} must be a number above 0 with a unit of s, m, h or d, such as 15m; found "
            f"{text!r}."
        )
    return float(found[1]) * _SECONDS[found[2]]


def as_flag(name: str, value: Any) -> str:
    """An argument of the library's, as a command takes it."""
    if name == "lower_is_better":
        return "--lower-is-better" if value else "--higher-is-better"
    if name in _SETTINGS:
        return f"--set {name}" if value is None else f"--set {name}={str(value).lower()}"
    flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        return " ".join(f"{flag} {_quoted(f'{key}={each}')}" for key, each in value.items())
    return (
        f"{flag}={value}" if name == "missing" else f"{flag} {_quoted(str(value))}"
    )  # it may be negative


def _quoted(value: str) -> str:
    """The value as any shell takes it in one piece."""
    return value if re.fullmatch(r"[\w.,/:=+-]+", value) else f'"{value}"'


def show(result: object) -> None:
    """A name that the terminal's encoding lacks must not cost the table."""
    encoding = sys.stdout.encoding or "utf-8"
    print(str(result).encode(encoding, "replace").decode(encoding))


def say(note: str) -> None:
    print(note, file=sys.stderr)
