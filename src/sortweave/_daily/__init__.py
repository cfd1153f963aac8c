"""A checked folder that grows: its raw rows, its grades, its marks and its faults' ids."""

from typing import TYPE_CHECKING

from sortweave._daily._changes import Changes
from sortweave._daily._folder import is_checked
from sortweave._daily._new_rows import NewRows
from sortweave._daily._update import update_folder
from sortweave._lazy import lazy_getattr

if TYPE_CHECKING:
    from sortweave._daily._job import FolderJob
    from sortweave._daily._publishing import PublishingJob, long_readings, read_checked

# A day's update should not wait for the baselines and the pictures.
__getattr__ = lazy_getattr(
    __name__,
    {"_job": ["FolderJob"], "_publishing": ["PublishingJob", "long_readings", "read_checked"]},
)
