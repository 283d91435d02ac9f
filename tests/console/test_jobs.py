import threading

import pytest

from natstim.console.jobs import JobKind, Jobs
from natstim.errors import StateError
from tests.support.processes import eventually


def test_work_runs_one_at_a_time_and_a_cancelled_job_leaves_no_file():
    go_on, written = threading.Event(), []

    def work(job):
        (path := job.folder() / "trials.csv").touch()
        written.append(path)
        job.progress("ica", 0.5)
        go_on.wait()
        job.progress("ica", 0.6)
        return path

    jobs = Jobs({"fit": JobKind("slot", "Fitting", work)})
    jobs.begin("fit", {})
    eventually(lambda: jobs.jobs()["slot"]["fraction"] == 0.5)
    with pytest.raises(StateError, match="Fitting is already under way"):
        jobs.begin("fit", {})
    jobs.cancel()
    go_on.set()
    eventually(lambda: jobs.jobs()["slot"]["state"] == "cancelled")
    assert not written[0].exists()

    jobs.begin("fit", {})
    eventually(lambda: jobs.jobs()["slot"]["state"] == "done")
    assert written[1].exists()
    jobs.dismiss(jobs.jobs()["slot"]["id"])
    assert (jobs.jobs(), written[1].exists()) == ({}, False)


def test_an_unforeseen_error_ends_its_job():
    jobs = Jobs({"fit": JobKind("slot", "Fitting", lambda job: 1 / 0)})
    jobs.begin("fit", {})
    assert "ZeroDivisionError" in eventually(lambda: jobs.jobs()["slot"].get("problem"))["detail"]
