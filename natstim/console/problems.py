"""Errors as the page wants them: the cause, and a key for what it can offer."""

import logging

from pydantic import ValidationError

from natstim.console.views import View
from natstim.errors import NatstimError, RemedyError, UnavailableError

_log = logging.getLogger(__name__)


def problem_view(error: Exception) -> View:
    """The page adds its own advice and controls for each `remedy`."""
    if isinstance(error, ValidationError):
        fault = error.errors()[0]
        return {"cause": f"{fault['loc'][0]}: {fault['msg']}."}
    if isinstance(error, RemedyError):
        return {"cause": error.cause, "remedy": error.remedy}
    if isinstance(error, UnavailableError):
        return {"cause": "Part of the rig does not answer.", "remedy": "wait", "detail": str(error)}
    if isinstance(error, NatstimError):
        return {"cause": str(error)}
    if isinstance(error, OSError):
        return {"cause": f"This PC could not read or write a file: {error.strerror or error}."}
    _log.error("The console failed", exc_info=error)
    return {"cause": "The console failed. Its terminal says why.", "detail": repr(error)}
