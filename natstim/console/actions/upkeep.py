"""The rig's health, its self-test, its calibration and its disk."""

from datetime import UTC, datetime

import numpy as np

from natstim.calibration.record import Calibration
from natstim.calibration.report import summary
from natstim.console.jobs import Job
from natstim.console.views import View
from natstim.control.check import check_rig
from natstim.control.rig import Rig
from natstim.v1.display_pb2 import Outcome

PATTERN_SECONDS = 8
CURVE_POINTS = 65


class Upkeep:
    def __init__(self, rig: Rig) -> None:
        self._rig = rig

    def health(self) -> View:
        return {"address": str(self._rig.address), "faults": self._rig.health()}

    def storage(self) -> View:
        storage = self._rig.logger.storage()
        # In megabytes, so that the page is not redrawn for each byte that the disk gains or loses.
        return {
            "database_mb": round(storage.database_bytes / 1e6, 1),
            "free_mb": storage.free_bytes // 10**6,
            "full": storage.free_bytes < storage.reserve_bytes,
        }

    def calibration(self) -> View:
        """Empty if the screen has none."""
        if not (stored := self._rig.display.calibration().calibration_json):
            return {}
        calibration = Calibration.parse(stored, "The display's calibration")
        drive = np.linspace(0, 1, CURVE_POINTS)
        return {
            "date": calibration.date.isoformat(),
            "days": (datetime.now(UTC) - calibration.date).days,
            "simulated": calibration.mode.simulated,
            "summary": summary(calibration),
            "curve": np.column_stack([drive, calibration.curve.luminance(drive)]).tolist(),
        }

    def check(self, job: Job) -> View:
        findings = []
        for finding in check_rig(self._rig, PATTERN_SECONDS):
            outcome = Outcome.Name(finding.outcome).removeprefix("OUTCOME_").lower()
            findings.append({"part": finding.part, "outcome": outcome, "detail": finding.detail})
            job.progress(f"Tested: {finding.part}", 0)
        return {"date": datetime.now(UTC).isoformat(), "findings": findings}
