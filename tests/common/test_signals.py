import signal
import subprocess
import sys

import pytest

# A signal that another thread receives leaves the main thread blocked with the handler pending,
# which is the state after a signal that arrives just before a blocking call.
BLOCKED_MAIN_THREAD = """
import signal, sys, threading, time
from natstim.common.signals import install_signal_handlers

signal.signal(signal.SIGHUP, signal.SIG_DFL)
signal.signal(signal.SIGINT, signal.default_int_handler)
install_signal_handlers()
threading.Timer(0.1, signal.raise_signal, [int(sys.argv[1])]).start()
try:
    sys.stdin.read()
except KeyboardInterrupt:
    time.sleep(0.1)  # A second KeyboardInterrupt would abort this clean-up.
    sys.exit(130)
"""


@pytest.mark.parametrize(
    ("number", "exit_status"),
    [(signal.SIGTERM, -signal.SIGTERM), (signal.SIGHUP, -signal.SIGHUP), (signal.SIGINT, 130)],
)
def test_pending_stop_signal_interrupts_blocking_call(number, exit_status):
    command = [sys.executable, "-c", BLOCKED_MAIN_THREAD, str(int(number))]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as process:
        assert process.wait(30) == exit_status
