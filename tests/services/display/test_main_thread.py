import signal
import threading
import time

from natstim_display.main_thread import MainThreadQueue


def test_a_signal_at_the_end_of_a_wait_does_not_make_it_endless():
    jobs = MainThreadQueue()
    before = signal.signal(signal.SIGUSR1, lambda *_: time.sleep(0.3))
    interrupt = threading.Timer(0.05, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1])
    # Only this job would end an endless wait.
    rescue = threading.Timer(10, jobs.submit, [int])
    try:
        interrupt.start()
        rescue.start()
        assert not jobs.work(patience=0.2)
    finally:
        rescue.cancel()
        interrupt.join()
        signal.signal(signal.SIGUSR1, before)
