import subprocess
import sys

SIGNAL_INSIDE_A_WAIT = """
import signal
from natstim.rpc.server import stop_signal

stop = stop_signal()
with stop._cond:  # As `wait` holds it.
    signal.raise_signal(signal.SIGTERM)
assert stop.wait(30)
"""


def test_a_signal_that_comes_while_the_event_is_locked_still_stops_a_service():
    assert subprocess.run([sys.executable, "-c", SIGNAL_INSIDE_A_WAIT], timeout=60).returncode == 0
