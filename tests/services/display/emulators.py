"""Serial devices, each behind a pseudo-terminal that a driver opens as it would the real port."""

import math
import os
import re
import select
import struct
import sys
import termios
import threading
import time
import tty
from functools import partial
from pathlib import Path
from types import SimpleNamespace


class Emulator:
    """`port` stays the same across `unplug` and `plug`, as a /dev/serial/by-id name does."""

    baud = None
    """If set, the device understands nothing at another rate."""

    def __init__(self, folder):
        self.port = str(folder / type(self).__name__)
        self.commands = []
        self._plugged = False
        self._working = threading.Lock()

    def __enter__(self):
        self.plug()
        return self

    def __exit__(self, *_):
        self.unplug()

    def plug(self):
        # The slave end stays open, or the line would hang up whenever a driver closed it.
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        Path(self.port).symlink_to(os.ttyname(self._slave))
        self._plugged = True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        if self._plugged:
            self._plugged = False
            self._thread.join()
            Path(self.port).unlink()
            os.close(self._master)
            os.close(self._slave)

    def wait_until_idle(self):
        """Until every byte that was written to the port has been acted on."""
        while True:
            with self._working:
                if not select.select([self._master], [], [], 0)[0]:
                    return
            time.sleep(0.001)

    def send(self, data):
        os.write(self._master, data)

    def split(self, pending):
        """The first whole command, or None, and the rest."""
        command, found, rest = pending.partition(b"\r")
        return (command.strip(), rest) if found else (None, pending)

    def reply(self, command):
        raise NotImplementedError

    def _serve(self):
        pending = b""
        while self._plugged:
            if not select.select([self._master], [], [], 0.02)[0]:
                continue
            with self._working:
                pending = self._act_on(pending, os.read(self._master, 4096))

    def _act_on(self, pending, data):
        if self.baud and termios.tcgetattr(self._slave)[4] != getattr(termios, f"B{self.baud}"):
            return pending
        command, pending = self.split(pending + data)
        while command is not None:
            self.commands.append(command)
            self.send(self.reply(command) or b"")
            command, pending = self.split(pending)
        return pending


class CedrusPad(Emulator):
    """Any XID device: an RB pad, "Riponda", "c-pod", "StimTracker" or "StimTracker 1"."""

    # Commands have no terminator.
    _COMMAND = re.compile(
        rb"_c1|c1[0-3]|_d[1-5]|_e5|e[135]|a10|ah.|mh..|_mp|mp....|iu[A-Z][01]", re.DOTALL
    )
    _OTHERS = {  # noqa: RUF012
        "Riponda": b"522",
        "c-pod": b"4U2",
        "StimTracker": b"S22",
        "StimTracker 1": b"SC1",
    }

    def __init__(self, folder, model="RB-530", baud=115200, protocol=0, drift=0.0, deaf=0):
        """`drift` is how much too fast the timer runs; `deaf`, how many `_d2` go unanswered."""
        super().__init__(folder)
        self.baud, self.protocol, self.drift, self._deaf = baud, protocol, drift, deaf
        self._identity = self._OTHERS.get(model) or b"2%d%d" % (
            4 if model[5] == "4" else "578".index(model[3]) + 1,
            2 if model[4] == "4" else 1,
        )
        self._generation = int(self._identity[2:])
        self.pulse_ms, self.reported = 0, set()
        self.now = time.perf_counter
        self._zero = self._base = self.now()

    def light(self, at, on=True, sensor=b"A"):
        """A StimTracker's sensor changes at this time. It says so only if it was asked to."""
        if sensor in self.reported:
            ms = math.floor(1000 * (at - self._zero))
            self.send(struct.pack("<ccBcIB", b"o", sensor, 0, b"%d" % on, max(ms, 0), 0))

    def packet(self, key, pressed=True, port=0):
        return struct.pack("<cBI", b"k", key << 5 | pressed << 4 | port, self._ms(self._zero))

    def press(self, key):
        self.send(self.packet(key) + self.packet(key, pressed=False))

    def split(self, pending):
        found = self._COMMAND.search(pending)
        return (found[0], pending[found.end() :]) if found else (None, pending)

    def reply(self, command):
        if command == b"_c1":
            if self._identity == b"SC1":
                return None
            return (b"_x\0id%d\0" if self.protocol else b"_xid%d") % self.protocol
        if command.startswith(b"c1"):
            self.protocol = int(command[2:])
        elif self.protocol:
            return None
        elif command == b"e5":
            self._zero = self.now()
        elif command == b"e1" and self._generation == 1:
            self._base = self.now()
        elif command == b"e3" and self._generation == 1:
            return b"e3" + struct.pack("<I", self._ms(self._base))
        elif command == b"_e5" and self._generation == 2:
            return b"_e5" + struct.pack("<I", self._ms(self._zero))
        elif command.startswith(b"mp"):
            self.pulse_ms = int.from_bytes(command[2:], "little")
        elif command == b"_mp":
            return b"_mp" + struct.pack("<I", self.pulse_ms)
        elif command.startswith(b"iu"):
            (self.reported.add if command[3:] == b"1" else self.reported.discard)(command[2:3])
        elif command == b"_d2" and self._deaf:
            self._deaf -= 1
        else:
            identity = dict(
                zip((b"_d2", b"_d3", b"_d4", b"_d5"), self._identity + b"0", strict=True)
            )
            return bytes([identity[command]]) if command in identity else None
        return None

    def _ms(self, since):
        return round((self.now() - since) * 1000 * (1 + self.drift))


class BitsSharp(Emulator):
    def __init__(self, folder, see=None):
        """`see(count)` gives the pixels that arrive on the cable."""
        super().__init__(folder)
        self.see, self.mode = see, "BitsPlusPlus"
        self._failures = 0

    def reply(self, command):
        name, _, arguments = command.decode().removeprefix("$").partition("=")
        if name == "ProductType":
            return b"#ProductType;Bits_Sharp;\n\r"
        if name == "GetVideoLine":
            # As PsychoPy found, it can take ten tries to reach the status screen.
            if self.mode != "statusScreen":
                self.mode, self._failures = "statusScreen", 9
            if self._failures:
                self._failures -= 1
                return b"#GetVideoLine;" + b"0;" * (self._failures % 2) + b"\r"
            pixels = self.see(int(arguments.strip("[]").split(",")[1]))
            return b"#GetVideoLine;" + b"".join(b"%d;" % gun for gun in pixels.ravel()) + b"\r"
        if name.endswith("PlusPlus"):
            self.mode = name
        return None


class Meter(Emulator):
    def __init__(self, folder, light):
        """`light()` gives the luminance in view, in cd/m²."""
        super().__init__(folder)
        self.light = light


class Minolta(Meter):
    baud = 4800
    error = None

    def reply(self, command):
        if command == b"MES":
            return self.error or b"OK00 %.2f\r\n" % self.light()
        return b"OK00\r\n" if command == b"MDS,04" else b"ER00\r\n"


class ColorCal(Meter):
    build = 877
    ROWS = (b" 8053,52040,50642", b" 1000, 8000,52000", b"    0,    0,10000")

    ending = b"\n"

    def split(self, pending):
        command, found, rest = pending.partition(self.ending)
        return (command, rest) if found else (None, pending)

    def reply(self, command):
        if command == b"IDR":
            line = b"OK00,1,1.0,0,12345,%d" % self.build
        elif command == b"UZC":
            line = b"ER11" if self.light() > 1 else b"OK00"
        elif command == b"MES":
            # With the second row, 0.1 × 1.2 + 0.8 × 1.2 − 0.2 × 0.4 = 1.
            light = self.light()
            line = b"OK00,%6.2f,%6.2f,%6.2f" % (1.2 * light, 1.2 * light, 0.4 * light)
        elif command in (b"r01", b"r02", b"r03"):
            line = b"OK00," + self.ROWS[int(command[1:]) - 1]
        else:
            return None
        return b"\n\r" + line + b"\n\r>"


class PR670(Meter):
    baud = 9600
    DARK, NO_SYNC, GOOD = -8, -10, 0
    metric = True
    remote = synced = False
    flickers = True
    """As a CRT does. Without sync, a reading then takes in a part of a frame too many."""

    def split(self, pending):
        for bare in (b"Q", b"PHOTO"):
            if pending.startswith(bare):
                return bare, pending.removeprefix(bare)
        return super().split(pending)

    def reply(self, command):
        was_remote = self.remote
        if command in (b"Q", b"PHOTO"):
            self.remote = command == b"PHOTO"
            return b"REMOTE MODE\r\n" if self.remote and not was_remote else None
        if not self.remote:
            return None
        if command == b"D601":
            return b"00000,0,-1,-1,-1,0,%d,0,0,0,1,2,0,%d,0,60.00\r\n" % (self.metric, self.synced)
        if command in (b"SS0", b"SS1"):
            self.synced = command == b"SS1"
            return b"0000\r\n"
        if command != b"M1":
            return b"-1000\r\n"
        if self.synced and not self.flickers:
            return b"%05d\r\n" % self.NO_SYNC
        light = self.light() / (1 if self.metric else 3.426259)
        light *= 1.05 if self.flickers and not self.synced else 1
        if light <= 0:
            return b"%05d\r\n" % self.DARK
        return b"%05d,0,%.3e,0.4035,0.4202\r\n" % (self.GOOD if light < 1 else 0, light)


class PR655(PR670):
    """With the codes that Psychtoolbox expects of it: 18 is a reading in low light."""

    DARK, NO_SYNC, GOOD = 10, -8, 18


class VPixx:
    """The calls of pypixxlib that natstim uses. Nothing moves until the registers are synced.

    As in VPixx's header, the inputs have 24 bits, a log entry has 16, and the log is a ring.
    """

    def __init__(self):
        self.din, self.time, self.word = self, 100.0, 0xFFFFFF
        self.attached, self._log, self._frames, self._synced = True, [], 0, 0
        self._asked = {"mode": "C24", "logging": False, "debounced": False, "pixel_mode": None}
        self._deaf_until = 0
        self.updateRegisterCache()

    def change(self, time, word):
        """The inputs change. With debouncing, the 30 ms after a logged change are ignored."""
        self.word = word
        if self.logging and not (self.debounced and time < self._deaf_until):
            self._log.append((time, word & 0xFFFF))
            self._deaf_until = time + 0.03

    def updateRegisterCache(self):
        if not self.attached:
            raise RuntimeError("DPX_ERR_USB")
        vars(self).update(self._asked)
        self._synced = len(self._log)

    def setVideoMode(self, mode):
        self._asked["mode"] = mode

    def getVideoMode(self):
        return self.mode

    def getTime(self):
        return self.time

    def getValue(self):
        return self.word

    def setDebounce(self, on):
        self._asked["debounced"] = on

    def setDinLog(self, address, frames):
        self._log, self._frames, self._synced = [], frames, 0
        return {"read": 0}

    def startDinLog(self):
        self._asked["logging"] = True

    def stopDinLog(self):
        self._asked["logging"] = False

    def getDinLogStatus(self, status):
        # The write address has wrapped round in a full log, and the reader's count has not.
        status["newLogFrames"] = max(0, self._synced % self._frames - status["read"])

    def readDinLog(self, status, count):
        status["read"] += count
        return self._log[status["read"] - count : status["read"]]

    def close(self):
        pass


def install_vpixx(monkeypatch, model=None):
    """Stand in for pypixxlib, with a unit that only the class `model` opens; by default, any."""
    unit = VPixx()

    def opener(name):
        def open_unit():
            if model not in (None, name):
                raise RuntimeError("DPX_ERR_USB_NO_DATAPIXX")
            return unit

        return open_unit

    calls = {"DPxWriteRegCache": unit.updateRegisterCache}
    for variant in ("", "GB", "B"):
        for verb, guns in (("Enable", variant or "RGB"), ("Disable", None)):
            calls[f"DPx{verb}DoutPixelMode{variant}"] = partial(unit._asked.update, pixel_mode=guns)
    modules = {
        "datapixx": ("DATAPixx", "DATAPixx2", "DATAPixx3"),
        "viewpixx": ("VIEWPixx", "VIEWPixx3D"),
        "propixx": ("PROPixxCTRL",),
    }
    monkeypatch.setitem(sys.modules, "pypixxlib", SimpleNamespace(_libdpx=SimpleNamespace(**calls)))
    for module, names in modules.items():
        classes = SimpleNamespace(**{name: opener(name) for name in names})
        monkeypatch.setitem(sys.modules, f"pypixxlib.{module}", classes)
    return unit
