"""What each marker code of a session stands for."""

from typing import Any

from natstim.control.export.rows import Row
from natstim.experiment import markers
from natstim.v1.session_pb2 import Trial


class CodeBook:
    """Read from the trials themselves, so it holds for a lab's own tasks and scripts too."""

    def __init__(self) -> None:
        self._events: dict[int, set[str]] = {}
        self._factors: dict[int, Row] = {}

    def add(self, trial: Trial, cell: Row) -> None:
        presentation, questions = trial.presentation, 0
        for step in (*presentation.steps, presentation.feedback.repeat):
            self._note(step.marker, step.name)
            if step.HasField("question"):
                first = markers.FIRST_RATING if questions else markers.FIRST_RESPONSE
                for option in range(len(step.question.options)):
                    self._note(first + option, f"{step.name if questions else 'response'}={option}")
                questions += 1
        if presentation.HasField("feedback"):
            self._note(markers.CORRECT, "correct")
            self._note(markers.WRONG, "wrong")
        if code := cell["marker_code"]:
            factors = {name: cell[name] for name in ("phase", *cell["factors"].split("|")) if name}
            # A code stands only for what all its trials have in common.
            shared = self._factors.setdefault(code, factors)
            self._factors[code] = {n: v for n, v in shared.items() if factors.get(n) == v}

    def entries(self) -> list[dict[str, Any]]:
        return [
            {"code": code, "events": sorted(events), "factors": self._factors.get(code, {})}
            for code, events in sorted(self._events.items())
        ]

    def _note(self, code: int, event: str) -> None:
        if code:
            self._events.setdefault(code, set()).add(event)
