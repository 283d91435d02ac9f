"""Lab Streaming Layer broadcasts, so its tests run in a network namespace with only loopback."""

import subprocess
import sys
from pathlib import Path


def test_markers_and_gaze_over_lsl(tmp_path):
    inner = Path(__file__).with_name("lsl_in_namespace.py")
    pytest = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-pno:cacheprovider",
        f"--basetemp={tmp_path}/t",
    ]
    isolated = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    done = subprocess.run([*isolated, *pytest, inner], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
