"""Where data sets are kept, and checked downloads into that place."""

import os
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import (
    BarColumn,
    DownloadColumn,
    Progress,
    TimeRemainingColumn,
    TransferSpeedColumn,
)

from sortweave._errors import UserValueError

_TIMEOUT_SECONDS = 30
_PAUSES_SECONDS = (0.5, 2.0)


class MissingFilesError(UserValueError):
    pass


class Download(NamedTuple):
    addresses: Sequence[str]
    sha256: Mapping[str, str]


def data_root() -> Path:
    import pooch

    return Path(os.environ.get("SORTWEAVE_DATA") or pooch.os_cache("sortweave")).expanduser()


def fetch(source: Download, names: Sequence[str], folder: Path, download: bool) -> None:
    """Put these files in `folder`, each from the first address that gives the right bytes."""
    for done, name in enumerate(names):
        failures = _download(source, name, folder) if download else ["downloads are turned off"]
        if not (folder / name).exists():
            raise MissingFilesError(
                f"Expected {', '.join(names[done:])} in {folder}, and could not download "
                f"{name}: {'; '.join(failures)}. Copy the files from {source.addresses[0]} into "
                "that folder, or set SORTWEAVE_DATA to the folder that holds your data sets."
            )


def _download(source: Download, name: str, folder: Path) -> list[str]:
    """Try each address in turn, and return what went wrong with those that failed."""
    import pooch
    import requests

    failures, logger = [], pooch.get_logger()
    for address in source.addresses:
        logger.disabled, was_disabled = True, logger.disabled
        try:
            # pooch moves a file into place only after its hash has matched.
            pooch.retrieve(address + name, source.sha256[name], name, folder, downloader=_transfer)
            break
        except requests.HTTPError as error:
            failures.append(f"{address} answered {getattr(error.response, 'status_code', error)}")
        except requests.RequestException as error:
            failures.append(f"{address} failed ({type(error).__name__})")
        except ValueError:
            failures.append(f"{address} sent a file with the wrong checksum")
        finally:
            logger.disabled = was_disabled
    return failures


def _transfer(url: str, target: str, _: object) -> None:
    """Download one address, with another try after a fault that may pass."""
    import requests

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    console.print(f"Downloading {url}")
    for pause in (*_PAUSES_SECONDS, None):
        try:
            _stream(url, Path(target), console)
            return
        except requests.RequestException as error:
            status = getattr(error.response, "status_code", None)
            if pause is None or status not in (None, 408, 429, 500, 502, 503, 504):
                raise
            console.print(f"That failed ({status or type(error).__name__}). Trying again.")
            time.sleep(pause)


def _stream(url: str, target: Path, console: Console) -> None:
    import requests

    columns = (BarColumn(), DownloadColumn(), TransferSpeedColumn(), TimeRemainingColumn())
    target.unlink(missing_ok=True)  # pooch made it for its owner alone; a new one obeys the umask
    with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
        response.raise_for_status()
        size = int(response.headers.get("Content-Length", 0)) or None
        with target.open("xb") as file, Progress(*columns, console=console) as progress:
            task = progress.add_task("", total=size)
            for block in response.iter_content(2**16):
                progress.advance(task, file.write(block))
