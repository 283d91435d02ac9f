"""`natstim report` on four simulated `exp1` sessions, beside release 0.1.0 in the same run."""

import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.common import ROOT, print_table, released, running, timed
from natstim.launch.supervisor import free_ports

TREES = {"release": released(), "now": ROOT}
SESSIONS = int(sys.argv[1]) if len(sys.argv) > 1 else 4
REPEATS = 5
JOBS = {"from the rig": [], "from an export": ["trials.csv", "--stimuli=stimuli"]}


@contextmanager
def rig_with_sessions(tree, folder):
    """Gives a function that runs that tree's `natstim` against a rig of its own."""
    folder.mkdir()
    environment = os.environ | running(tree) | {"NATSTIM_HOME": str(folder)}
    options = {"cwd": folder, "env": environment, "text": True}
    program, port = [sys.executable, "-m", "natstim"], free_ports()

    def natstim(*arguments, check=True):
        command = [*program, *arguments, f"--rig=127.0.0.1:{port}"]
        return subprocess.run(command, check=check, capture_output=True, **options)

    serve = [*program, "rig", "--simulate", "--data=data", f"--port={port}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(serve, **options, **quiet) as rig:
        try:
            while natstim("status", check=False).returncode:
                assert rig.poll() is None, "The rig did not start."
            for subject in range(SESSIONS):
                natstim("run", "exp1", f"--subject=p{subject}")
            natstim("export", "--out=trials.csv")
            natstim("export", "--format=stimuli", "--out=stimuli")
            yield natstim
        finally:
            rig.terminate()


def row(job, programs):
    """The two take turns, so that a busy moment slows both."""
    times = {name: [] for name in programs}
    for _ in range(REPEATS):
        for name, natstim in programs.items():
            report = ["report", *JOBS[job], "--out=report.html", "--overwrite"]
            times[name].append(timed(lambda n=natstim, r=report: n(*r))[1])
    before, now = min(times["release"]), min(times["now"])
    return job, f"{before:.2f}", f"{now:.2f}", f"{before / now:.2f}"


def main():
    with tempfile.TemporaryDirectory() as folder, ExitStack() as rigs:
        programs = {
            name: rigs.enter_context(rig_with_sessions(tree, Path(folder, name)))
            for name, tree in TREES.items()
        }
        header = f"report on {SESSIONS} sessions", "0.1.0 (s)", "now (s)", "times as fast"
        print_table(header, (row(job, programs) for job in JOBS))


if __name__ == "__main__":
    main()
