"""What another account on the machine can do with a rig. Changing account needs root."""

import json
import os
import subprocess
import sys
import types
from contextlib import suppress
from pathlib import Path

import grpc

from natstim.common.folders import local_keys_folder
from natstim.errors import NatstimError
from natstim.rpc.address import Address
from natstim.rpc.display import DisplayClient
from natstim.rpc.logger import LoggerClient
from natstim.rpc.stimgen import StimgenClient

NOBODY = 65534


def as_stranger(address, logger_folder):
    """For each attempt, "allowed" or the error. The stranger has the owner's environment."""
    command = [sys.executable, "-P", __file__, address, logger_folder]
    return json.loads(subprocess.check_output(command))


def _resolve_lazy_imports():
    """Those of the modules that are loaded. Some are of other platforms' modules."""
    sys.set_lazy_imports_filter(lambda *_: False)
    for module in list(sys.modules.values()):
        for name, value in list(getattr(module, "__dict__", {}).items()):
            if type(value) is types.LazyImportType:
                with suppress(ImportError):
                    getattr(module, name)


def _try_everything(rig, logger_folder):
    def without_tls():
        options = [("grpc.enable_http_proxy", 0)]
        with grpc.insecure_channel(str(rig.of("logger")), options) as channel:
            list(channel.unary_stream("/natstim.v1.LoggerService/ListSessions")(b"", timeout=30))

    attempts = {
        "stimgen": StimgenClient(rig).corpora,
        "logger": LoggerClient(rig.of("logger")).sessions,
        "display": DisplayClient(rig.of("display")).status,
        "without TLS": without_tls,
        "keys": (local_keys_folder() / "keys.json").read_bytes,
        "database": (logger_folder / "natstim.sqlite").read_bytes,
    }
    # Only now, since Python and natstim may be installed where the stranger cannot read.
    _resolve_lazy_imports()
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)
    for name, attempt in attempts.items():
        try:
            attempt()
            yield name, "allowed"
        except (NatstimError, grpc.RpcError, PermissionError) as error:
            yield name, str(error)


if __name__ == "__main__":
    print(json.dumps(dict(_try_everything(Address.parse(sys.argv[1]), Path(sys.argv[2])))))
