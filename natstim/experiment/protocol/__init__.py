"""A protocol file as one checked object."""

from natstim.experiment.protocol.definition import Protocol
from natstim.experiment.protocol.loading import builtin_protocols, load_protocol, protocol_file
from natstim.experiment.protocol.parts import PICTURES, Attention, Cell, Levels

__all__ = [
    "PICTURES",
    "Attention",
    "Cell",
    "Levels",
    "Protocol",
    "builtin_protocols",
    "load_protocol",
    "protocol_file",
]
