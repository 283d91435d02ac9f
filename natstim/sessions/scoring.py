"""Whether an answer was right."""

from natstim.v1.session_pb2 import Answer, Trial


def is_correct(trial: Trial, answer: Answer) -> bool | None:
    """None if the trial has no right answer, or ended with no response or a broken fixation."""
    if answer.broken_fixation or not (trial.HasField("natural") and answer.HasField("response")):
        return None
    return answer.response == trial.natural
