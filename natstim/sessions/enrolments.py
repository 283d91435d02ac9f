"""What the logger and the control side both derive from a study's enrolments.

A cohort is a study's people, or its simulated observers.
"""

from collections.abc import Sequence
from itertools import count

from natstim.v1.session_pb2 import Enrolment


def get_free_number(cohort: Sequence[Enrolment]) -> int:
    used = {enrolment.number for enrolment in cohort}
    return next(number for number in count(1) if number not in used)


def get_study_json(cohort: Sequence[Enrolment]) -> str:
    """Return the study as it was last accepted, or "" if nobody is enrolled."""
    last = max(cohort, key=lambda enrolment: enrolment.number, default=Enrolment())
    return last.amended_study_json or last.study_json
