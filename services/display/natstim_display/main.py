"""The display's entry point."""

import threading

from natstim.rpc.logger import LoggerClient
from natstim.rpc.options import ServiceOptions
from natstim.rpc.server import check_free, serving, stop_signal
from natstim.v1 import display_pb2 as pb
from natstim.v1.display_pb2_grpc import add_DisplayServiceServicer_to_server
from natstim_display.apparatus import Apparatus
from natstim_display.devices.priority import raise_priority
from natstim_display.main_thread import MainThreadQueue
from natstim_display.rig_file import load_rig
from natstim_display.servicer import DisplayServicer
from natstim_display.session.control import Command, SessionControl
from natstim_display.session.host import SessionHost


def serve(options: ServiceOptions) -> None:
    stop = stop_signal()
    # First, so that a second display started by mistake leaves the first one's hardware alone.
    check_free(options.listen)
    settings = load_rig(options.rig_file, options.simulate)
    if not options.simulate:
        raise_priority()
    apparatus = Apparatus(settings, options.data, options.simulate, options.rig_file)
    try:
        apparatus.start()
        status = pb.Status(
            state=pb.STATE_IDLE, simulated=options.simulate, rig=apparatus.describe()
        )
        control, main_thread = SessionControl(status), MainThreadQueue()
        host = SessionHost(apparatus, control, LoggerClient(options.logger))
        servicer = DisplayServicer(host, main_thread)
        threading.Thread(target=_stop_session, args=(stop, control), daemon=True).start()
        threading.Thread(target=host.recovery.work, args=(stop,), daemon=True).start()
        with serving("display", options.listen, add_DisplayServiceServicer_to_server, servicer):
            try:
                _work(host, main_thread, stop)
            finally:
                main_thread.close()
    finally:
        apparatus.close()


def _work(host: SessionHost, main_thread: MainThreadQueue, stop: threading.Event) -> None:
    while not stop.is_set():
        if not main_thread.work(patience=0.001 if host.needs_frames else 0.1):
            host.idle()


def _stop_session(stop: threading.Event, control: SessionControl) -> None:
    stop.wait()
    control.ask(Command.STOP)
