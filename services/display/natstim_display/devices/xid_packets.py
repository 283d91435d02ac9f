"""Key packets of Cedrus's XID protocol, out of a stream that may be cut anywhere."""

import struct
from typing import NamedTuple

_PACKET = struct.Struct("<cBI")


class KeyEvent(NamedTuple):
    port: int
    """0 for the buttons; others are the accessory connector and the light sensor."""
    key: int
    pressed: bool
    ms: int
    """On the pad's timer."""


class PacketReader:
    def __init__(self) -> None:
        self._pending = bytearray()
        self.discarded = 0

    def feed(self, data: bytes, latest_ms: float) -> list[KeyEvent]:
        """`latest_ms` is the most that the timer can read by now.

        Packets have no checksum, and only an impossible time gives away one that was cut short.
        """
        self._pending += data
        events = []
        while self._pending:
            if self._pending.startswith(b"k"):
                if len(self._pending) < _PACKET.size:
                    break
                _, bits, ms = _PACKET.unpack_from(self._pending)
                if not bits & 0x0C and ms <= latest_ms:
                    events.append(KeyEvent(bits & 0x0F, bits >> 5, bool(bits & 0x10), ms))
                    del self._pending[: _PACKET.size]
                    continue
            del self._pending[0]
            self.discarded += 1
        return events
