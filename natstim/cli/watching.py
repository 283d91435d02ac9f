"""Following a session in the terminal."""

import json
from contextlib import nullcontext
from datetime import timedelta

import typer
from rich.console import Group
from rich.live import Live
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn
from rich.text import Text

from natstim.cli.terminal import notes, out
from natstim.control.rig import Rig, describe, state_name
from natstim.rpc.display import BUSY_STATES
from natstim.v1 import display_pb2 as pb
from natstim.v1.session_pb2 import SessionSummary

LINES_IN_A_LOG = 10
MAX_TRACKS_SHOWN = 20


def run_and_watch(
    rig: Rig, summary: SessionSummary, demo: bool = False, changed_rig: bool = False
) -> SessionSummary:
    """Start a session and show how it goes, until it ends. Ctrl-C pauses it."""
    try:
        status = rig.start(summary, demo, changed_rig)
        verb = "Resuming" if summary.answered else "Running"
        notes.print(f"{verb} {describe(summary)}.")
        notes.print(f"Seed {summary.session.seed}, corpus {summary.session.corpus}. {status.rig}")
        _watch(rig, summary)
    except KeyboardInterrupt:
        if not demo:
            notes.print(state_line(rig.display.pause()))
            notes.print("`natstim resume` goes on; `natstim stop` frees the rig.")
            raise typer.Exit(130) from None
        # The demo's services end with it, so there would be nothing to resume.
        rig.display.stop()
    summary = rig.logger.session(summary.session.id)
    ending = "Finished" if summary.finished else "Stopped"
    out.print(f"{ending} {describe(summary)}: {_results(summary)}.")
    for line in track_lines(summary):
        out.print(line)
    return summary


def state_line(status: pb.Status) -> str:
    return f"{state_name(status).capitalize()}: {describe(status.summary)}. {status.reason}".strip()


def track_lines(summary: SessionSummary, most: int | None = None) -> list[str]:
    """Where each adaptive track stands. The report fits the thresholds properly."""
    lines = []
    for track in summary.tracks[:most]:
        cell = ", ".join(
            f"{name} {value}" for name, value in json.loads(track.factors_json).items()
        )
        estimate = f"about {track.estimate:.3g}" if track.HasField("estimate") else "not known"
        lines.append(
            f"Track {track.number} ({cell}): after {track.answered} trials, the threshold of "
            f"{track.setting} is {estimate}{' (simulated)' * summary.session.simulated}."
        )
    return lines


def progress_line(status: pb.Status) -> str:
    summary = status.summary
    left = timedelta(seconds=round((summary.trials - summary.answered) * status.seconds_per_trial))
    line = _results(summary) + (f", {left} left" if status.seconds_per_trial else "")
    return line + (", waiting for the observer" if status.awaiting_observer else "")


def _results(summary: SessionSummary) -> str:
    correct = sum(tally.correct for tally in summary.tallies)
    scored = sum(tally.answered for tally in summary.tallies)
    accuracy = f"{correct / scored:.0%} correct" if scored else "no scored answers"
    broken = f", {summary.broken_fixations} broken fixations" if summary.broken_fixations else ""
    return f"{accuracy}, {summary.dropped_frames} dropped frames{broken}"


def _watch(rig: Rig, summary: SessionSummary) -> None:
    columns = BarColumn(), MofNCompleteColumn(), TextColumn("{task.description}", markup=False)
    state, step = (pb.STATE_RUNNING, ""), -1
    bar = Progress(*columns)
    task = bar.add_task("")
    with Live(bar, console=notes, transient=True) if notes.is_terminal else nullcontext() as live:
        for status in rig.follow(summary):
            answered, trials = status.summary.answered, status.summary.trials
            bar.update(task, completed=answered, total=trials, description=progress_line(status))
            tracks = track_lines(status.summary, MAX_TRACKS_SHOWN)
            if live:
                live.update(Group(bar, *map(Text, tracks)))
            if state != (state := (status.state, status.reason)):
                _announce(status)
            if not notes.is_terminal and step != (
                step := LINES_IN_A_LOG * answered // (trials or 1)
            ):
                # The closing lines give the tracks.
                shown = [] if status.summary.finished else tracks
                notes.print(f"{answered}/{trials}: {progress_line(status)}", *shown, sep="\n")


def _announce(status: pb.Status) -> None:
    if status.state in BUSY_STATES or status.reason:
        notes.print(f"{state_name(status).capitalize()}. {status.reason}".strip())
