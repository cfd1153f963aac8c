"""Why a run failed: by a mistake of the user's, or by a bug of ours."""

import traceback
from collections.abc import Collection

from sortweave._errors import UserError, is_out_of_memory
from sortweave.training import located


class RunError(RuntimeError):
    """Some of a study's runs failed, other than by diverging."""


class UserRunError(UserError, RunError):
    """They failed by the user's settings, code or machine."""


def run_error(error: BaseException, user_modules: Collection[str] = ()) -> RunError:
    """What a worker sends back. For a bug of ours the message holds the traceback, which would not
    survive the way from another process."""
    frames = traceback.walk_tb(error.__traceback__)
    in_users_code = any(frame.f_globals.get("__name__") in user_modules for frame, _ in frames)
    if in_users_code or isinstance(error, UserError) or is_out_of_memory(error):
        return UserRunError(located(error))
    return RunError("".join(traceback.format_exception(error)).rstrip())
