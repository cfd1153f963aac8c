"""Where data sets are kept, and checked downloads into that place."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from rich.console import Console

_TIMEOUT_SECONDS = 30


class MissingFilesError(ValueError):
    pass


class Source(NamedTuple):
    addresses: Sequence[str]
    sha256: Mapping[str, str]


def data_root() -> Path:
    import pooch

    return Path(os.environ.get("SORTWEAVE_DATA") or pooch.os_cache("sortweave")).expanduser()


def fetch(source: Source, names: Sequence[str], folder: Path, download: bool) -> None:
    """Put these files in `folder`, each from the first address that gives the right bytes."""
    for done, name in enumerate(names):
        failures = _download(source, name, folder) if download else ["downloads are turned off"]
        if not (folder / name).exists():
            raise MissingFilesError(
                f"Expected {', '.join(names[done:])} in {folder}, and could not download "
                f"{name}: {'; '.join(failures)}. Copy the files from {source.addresses[0]} into "
                "that folder, or set SORTWEAVE_DATA to the folder that holds your data sets."
            )


def _download(source: Source, name: str, folder: Path) -> list[str]:
    """Try each address in turn, and return what went wrong with those that failed."""
    import pooch
    import requests

    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    failures = []
    for address in source.addresses:
        console.print(f"Downloading {address}{name}")
        logger = pooch.get_logger()
        logger.disabled, was_disabled = True, logger.disabled
        try:
            # pooch moves a file into place only after its hash has matched.
            downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS, chunk_size=2**16)
            pooch.retrieve(address + name, source.sha256[name], name, folder, downloader=downloader)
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
