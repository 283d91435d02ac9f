"""Handling the signals that stop a process."""

import os
import signal
import threading
import time

from natstim.common import scratch

_RETRY_SECONDS = 0.02


def get_termination_signals() -> list[signal.Signals]:
    """Return SIGTERM, and SIGHUP unless the system has none or `nohup` ignores it."""
    known = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]
    return [number for number in known if signal.getsignal(number) != signal.SIG_IGN]


def install_signal_handlers() -> None:
    """Remove temporary directories on SIGTERM and SIGHUP, and let no stop signal be delayed.

    Call it once, on the main thread.
    """
    for number in get_termination_signals():
        signal.signal(number, _terminate)
    if os.name == "posix":
        _start_signal_watcher()


def _terminate(number: int, _frame: object) -> None:
    scratch.remove_all()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    # A container's first process ignores the default action.
    os._exit(128 + number)


def _start_signal_watcher() -> None:
    """Interrupt the main thread after each stop signal, until it has run its pending handlers.

    Python runs handlers on the main thread, between bytecodes. If a signal arrives just before a
    blocking call, or on another thread, its handler waits until that call returns. SIGURG, which
    has no other use here, makes the call return with EINTR.
    """
    stop_signals = {signal.SIGINT, *get_termination_signals()}
    main_thread_id, acknowledgement_count = threading.get_ident(), 0

    def acknowledge(_number: int, _frame: object) -> None:
        nonlocal acknowledgement_count
        acknowledgement_count += 1

    def watch() -> None:
        while True:
            if stop_signals.intersection(os.read(read_descriptor, 256)):
                previous_count = acknowledgement_count
                while acknowledgement_count == previous_count:
                    signal.pthread_kill(main_thread_id, signal.SIGURG)
                    time.sleep(_RETRY_SECONDS)

    read_descriptor, write_descriptor = os.pipe()
    os.set_blocking(write_descriptor, False)
    signal.signal(signal.SIGURG, acknowledge)
    signal.set_wakeup_fd(write_descriptor, warn_on_full_buffer=False)
    threading.Thread(target=watch, name="signal-watcher", daemon=True).start()
