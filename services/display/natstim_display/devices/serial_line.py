"""A serial port whose every failure names the device on it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import serial

from natstim.errors import DeviceError

_MAX_REPLY_BYTES = 1_000_000


class SerialLine:
    def __init__(self, device: str, port: str, baud: int, gap: float = 0, **framing: Any) -> None:
        """`gap` is the pause in seconds that the device needs between two bytes."""
        self._device, self._port, self.gap = device, port, gap
        try:
            self._serial = serial.Serial(
                port, baud, timeout=0, write_timeout=2, exclusive=True, **framing
            )
        except Exception as error:  # termios.error is no OSError, and Windows has no termios.
            raise DeviceError(
                f"Cannot open {port} for the {device} ({error}). Check the cable and the port's "
                "name, that no other program has it, and that this user is in the dialout group."
            ) from None

    def hurry(self) -> None:
        """Cut an FTDI chip's latency timer from 16 ms to 1. Only Linux's driver offers that."""
        with suppress(ValueError, NotImplementedError, AttributeError):
            self._serial.set_low_latency_mode(True)

    def send(self, command: bytes) -> None:
        with self._attached():
            if not self.gap:
                self._serial.write(command)
                return
            for index in range(len(command)):
                if index:
                    time.sleep(self.gap)
                self._serial.write(command[index : index + 1])

    def take(self) -> bytes:
        """What has arrived, without waiting."""
        with self._attached():
            return self._serial.read(4096)

    def listen(self, is_whole: Callable[[bytes], object], seconds: float) -> bytes:
        """What arrives until it is whole, or the time is up."""
        give_up = time.monotonic() + seconds
        heard = self.take()
        while not is_whole(heard) and time.monotonic() < give_up and len(heard) < _MAX_REPLY_BYTES:
            time.sleep(0.002)
            heard += self.take()
        return heard

    def drain(self, seconds: float = 0.0) -> None:
        self.listen(lambda _: False, seconds)

    def ask(self, command: str, ending: str, seconds: float) -> str:
        """Send a command, and return its reply: some text, and then `ending`."""
        self.drain()
        self.send(command.encode())
        end = ending.encode()
        reply = self.listen(lambda heard: end in heard.lstrip(), seconds).lstrip()
        if end not in reply:
            raise DeviceError(
                f"The {self._device} on {self._port} did not answer {command.strip()!r} within "
                f"{seconds:g} s. Check that it is switched on, and that this is its port."
            )
        return reply.partition(end)[0].decode("latin-1").strip()

    def close(self) -> None:
        self._serial.close()

    @contextmanager
    def closed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.close()
            raise

    @contextmanager
    def _attached(self) -> Iterator[None]:
        try:
            yield
        except OSError:
            raise DeviceError(f"The {self._device} on {self._port} is unplugged.") from None


def required_port(key: str, port: str | None) -> str:
    if port is None:
        raise DeviceError(f'The rig file needs {key}, such as "/dev/serial/by-id/usb-...".')
    return port
