"""The logger's entry point."""

import logging
from contextlib import closing, suppress

from natstim.errors import NatstimError
from natstim.rpc.callers import OWNER
from natstim.rpc.options import ServiceOptions
from natstim.rpc.server import serving, stop_signal
from natstim.v1.logger_pb2_grpc import add_LoggerServiceServicer_to_server
from natstim_logger.actions import ActionLog
from natstim_logger.database import Database
from natstim_logger.erasure import adopt_format1_erasures, apply_erasures
from natstim_logger.servicer import LoggerServicer


def serve(options: ServiceOptions) -> None:
    stop = stop_signal()
    with closing(Database(options.data)) as database:
        try:
            with database.exclusive() as connection:
                actions = ActionLog(database.folder.actions, OWNER.name)
                adopt_format1_erasures(connection, actions)
                # A backup may have been copied in by hand, or an erasure may have been cut off.
                apply_erasures(connection, actions)
        except (NatstimError, OSError) as error:
            logging.getLogger(__name__).warning("An erasure is still unfinished. %s", error)
        servicer = LoggerServicer(database)
        with serving("logger", options.listen, add_LoggerServiceServicer_to_server, servicer):
            # Until a removed file is put back, a kill would lose it. Calls report any failure.
            while not stop.wait(0.5):
                with suppress(NatstimError, OSError):
                    database.check_files()
