"""The serial port of a Cedrus device: a pad, a c-pod or a StimTracker."""

import re
import struct
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from natstim.errors import DeviceError
from natstim_display.devices.clock import Clock
from natstim_display.devices.serial_line import SerialLine

BAUD_RATES = (115200, 19200, 9600, 57600, 38400)
PAD, C_POD, RIPONDA, STIMTRACKER = "2", "4", "5", "S"
"""Replies to `_d2`."""
_FTDI, _CEDRUS = 0x0403, 0xF228
_CEDRUS_NAME = re.compile(r"cedrus|\brb-\d|riponda|c-pod|stimtracker", re.IGNORECASE)
_REPLY_SECONDS = 0.3
_PROTOCOL = re.compile(rb"_xid(\d)")


class XidPort:
    """Making one opens the port and asks who is there. Commands may come from several threads."""

    def __init__(self, device: str, port: str) -> None:
        self._sending = threading.Lock()
        self._free_at = 0.0
        self.line = line = _open_at_its_rate(device, port)
        with line.closed_on_failure():
            self.product, self.model, firmware = (
                _identity(line, query) for query in (b"_d2", b"_d3", b"_d4")
            )
        self.generation = 1 if firmware == "1" else 2
        # Only the first generation needs its bytes and commands spaced out.
        line.gap, self._spacing = (0.001, 0.01) if self.generation == 1 else (0, 0.003)

    def send(self, command: bytes) -> None:
        with self._sending:
            self._wait_for_turn()
            self.line.send(command)

    def zero_timer(self, clock: Clock) -> float:
        """Returns the host's time of the zero: the middle of the last byte's write."""
        for _ in range(5):
            with self._sending:
                self._wait_for_turn()
                began = clock.now()
                self.line.send(b"e")
                clock.sleep(self.line.gap)
                before = clock.now()
                self.line.send(b"5")
                after = clock.now()
            # If this process was held up, the zero is vague, or the device has dropped the command.
            if after - before < 0.002 and after - began < 0.05:
                break
        return (before + after) / 2

    def set_pulse(self, ms: int) -> None:
        """Set how long `raise_lines` holds them. Call it once, before any trial: it takes 0.1 s."""
        if self.generation == 1 and self.product != STIMTRACKER:
            raise DeviceError(
                "An RB-x30 pad cannot send markers. Use an RB-x40, a Riponda, a c-pod or a "
                "StimTracker."
            )
        length = struct.pack("<I", ms)
        self.send(b"mp" + length)
        self.line.drain(0.1)  # The device writes the length to its flash memory.
        # No command is acknowledged, so only reading the length back proves the link.
        self.send(b"_mp")
        expected = b"_mp" + length
        if expected not in self.line.listen(lambda heard: expected in heard, 1):
            raise DeviceError("The Cedrus device did not take its pulse length. Plug it in anew.")

    def raise_lines(self, code: int) -> None:
        """Bit 0 is line 1. Waits only if the last command is under 3 ms old (first series: 10)."""
        self.send(b"mh" + struct.pack("<H", code))

    def close(self) -> None:
        self.line.close()

    def _wait_for_turn(self) -> None:
        if (wait := self._free_at - time.monotonic()) > 0:
            time.sleep(wait)
        self._free_at = time.monotonic() + self._spacing


def open_xid(
    device: str, products: Collection[str], port: str | None, taken: Collection[str] = ()
) -> XidPort:
    """Open `port`, or else look for one of `products` on the ports that are not `taken`.

    Only ports whose USB identity is Cedrus's are tried: on a trigger box, each byte of the
    question would go out as a marker.
    """
    others = {Path(other).resolve() for other in taken}
    free = [one for one in list_ports.comports() if Path(one.device).resolve() not in others]
    unknown = [one.device for one in free if one.vid == _FTDI and not _is_cedrus(one)]
    failure = DeviceError(
        f"No {device} was found. Plug it in, with its switches set to XID, or give its port in "
        "the rig file." + f" It may be on {' or '.join(unknown)}." * bool(unknown)
    )
    for name in [port] if port else [one.device for one in free if _is_cedrus(one)]:
        try:
            found = XidPort(device, name)
        except DeviceError as error:
            failure = error
            continue
        if found.product in products:
            return found
        found.close()
        failure = DeviceError(f"The Cedrus device on {name} is no {device}.")
    raise failure


def _is_cedrus(port: ListPortInfo) -> bool:
    named = _CEDRUS_NAME.search(f"{port.manufacturer} {port.product}")
    return bool(named) or (port.vid, port.pid) == (_FTDI, _CEDRUS)


def _open_at_its_rate(device: str, port: str) -> SerialLine:
    for baud in BAUD_RATES:
        line = SerialLine(device, port, baud, gap=0.001)
        with line.closed_on_failure():
            line.hurry()
            if _enter_xid(line):
                return line
            # The first StimTracker may not know `_c1`. It has one rate.
            with suppress(DeviceError):
                if baud == BAUD_RATES[0] and _identity(line, b"_d2", tries=2) == STIMTRACKER:
                    return line
        line.close()
    raise DeviceError(f"No {device} answers on {port}. Set its switches to XID, and plug it in.")


def _enter_xid(line: SerialLine) -> bool:
    def protocol(heard: bytes) -> re.Match[bytes] | None:
        # A pad that emulates a PST box streams zeros.
        return _PROTOCOL.search(heard.replace(b"\0", b""))

    line.drain()
    line.send(b"_c1")
    reply = protocol(line.listen(protocol, _REPLY_SECONDS))
    if reply and reply[1] != b"0":
        line.drain(0.01)
        line.send(b"c10")
        line.drain(0.5)
    return reply is not None


def _identity(line: SerialLine, query: bytes, tries: int = 8) -> str:
    """A reply is one bare byte, which may be lost or meet a key packet: ask until two agree."""
    last = b""
    for _ in range(tries):
        line.drain(0.01)
        line.send(query)
        reply = line.listen(bool, _REPLY_SECONDS)
        if len(reply) == 1:
            if reply == last:
                line.drain(0.01)
                return reply.decode("latin-1")
            last = reply
    raise DeviceError("The Cedrus device does not say which model it is. Plug it in anew.")
