"""The questions that a front end asks before a likely mistake, and their answers."""

from collections.abc import Collection
from dataclasses import dataclass

from natstim.common.identifiers import find_similar_id
from natstim.errors import RemedyError


@dataclass(frozen=True, kw_only=True)
class Confirmations:
    """Each question is a `RemedyError`, whose `remedy` is a field's name with hyphens."""

    interactive: bool = False
    """A person can answer, so also ask the questions that would break a script."""
    new_subject: bool = False
    changed_study: bool = False
    replace_fields: bool = False


def check_no_similar_id(subject: str, known_ids: Collection[str], where: str) -> None:
    if subject not in known_ids and (similar := find_similar_id(subject, known_ids)):
        raise RemedyError(
            f"There is no subject {subject} {where}, but there is {similar}.",
            "new-subject",
            "Correct the id or, if this is another person, pass --new-subject.",
        )


def make_changed_study_error(study: str, changes: list[str]) -> RemedyError:
    more = f"; and {len(changes) - 10} more" if len(changes) > 10 else ""
    return RemedyError(
        f"The study {study} has changed since it began: {'; '.join(changes[:10])}{more}.",
        "changed-study",
        "Change it back, give the study a new name, or pass --changed-study to continue with the "
        "change.",
    )
