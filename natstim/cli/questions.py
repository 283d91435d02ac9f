"""Asking the person at the terminal before a likely mistake."""

import sys
from collections.abc import Callable

import typer

from natstim.errors import RemedyError

_QUESTIONS = {
    "again": "Start another session?",
    "new-subject": "Is this a new person?",
    "changed-study": "Continue with the change?",
    "replace-fields": "Replace the stored values?",
    "merge": "Are they one person?",
}


def is_interactive() -> bool:
    return bool(sys.stdin and sys.stdin.isatty())


def call_with_questions[Result](action: Callable[..., Result], **answers: bool) -> Result:
    """Call `action(**answers)`. At a terminal, ask each question that it raises, and call again."""
    while True:
        try:
            return action(**answers)
        except RemedyError as error:
            option = error.remedy.replace("-", "_")
            if not is_interactive() or error.remedy not in _QUESTIONS or answers.get(option):
                raise
            typer.echo(error.cause, err=True)
            typer.confirm(_QUESTIONS[error.remedy], abort=True, err=True)
            answers[option] = True
