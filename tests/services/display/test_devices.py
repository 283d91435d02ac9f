"""One contract over all the parts of a kind, then what is particular to each."""

import sys
from contextlib import closing

import numpy as np
import pytest

from natstim.errors import DeviceError, InputError
from natstim_display.devices import vpixx
from natstim_display.devices.clock import Clock
from natstim_display.photometers import PHOTOMETERS
from natstim_display.processors import PROCESSORS
from natstim_display.responses import RESPONSE_DEVICES
from natstim_display.settings import RigSettings
from natstim_display.simulation.clock import SimulatedClock
from tests.services.display import emulators
from tests.support.processes import eventually

METERS = {
    "ls-100": emulators.Minolta,
    "ls-110": emulators.Minolta,
    "colorcal": emulators.ColorCal,
    "pr-655": emulators.PR655,
    "pr-670": emulators.PR670,
}


def photometer(name, emulator):
    return closing(PHOTOMETERS[name](RigSettings(photometer_port=emulator.port)))


@pytest.mark.parametrize("name", PHOTOMETERS.names())
def test_a_photometer_reads_candelas_and_says_when_it_is_gone(name, tmp_path):
    lights = iter([423.0, 0.61])
    with METERS[name](tmp_path, lights.__next__) as emulator, photometer(name, emulator) as meter:
        assert [meter.measure(), meter.measure()] == pytest.approx([423, 0.61], abs=0.011)
        emulator.unplug()
        with pytest.raises(DeviceError, match="unplugged"):
            meter.measure()
    with pytest.raises(DeviceError, match="Cannot open"):
        photometer(name, emulator)
    with pytest.raises(DeviceError, match="photometer_port"):
        PHOTOMETERS[name](RigSettings())


def test_minolta_replies(tmp_path):
    with emulators.Minolta(tmp_path, lambda: 12.34) as emulator:
        assert emulator.reply(bytes.fromhex("4D 45 53")) == b"OK00 12.34\r\n"
        with photometer("ls-100", emulator) as meter:
            assert meter.measure() == 12.34
            assert emulator.commands == [b"MDS,04", b"MES"]
            for emulator.error, value in ((b"OK00 -0.02\r\n", -0.02), (b"OK00,1.2E+02\r\n", 120)):
                assert meter.measure() == value
            emulator.error = b"ER10\r\n"
            with pytest.raises(DeviceError, match="measuring range"):
                meter.measure()
            for emulator.error in (b"OK00,12.3,.3127,.3290\r\n", b"OK00\r\n"):
                with pytest.raises(DeviceError, match="no luminance"):
                    meter.measure()


def test_colorcal_applies_its_matrix_and_an_old_one_wants_zeroing(tmp_path):
    class Known(emulators.ColorCal):
        build = 876
        ROWS = (b"", b" 8053,52040,50642", b"")

        def reply(self, command):
            known = b"\n\rOK00,242.85,248.11, 89.05\n\r>"
            return known if command == b"MES" else super().reply(command)

    with Known(tmp_path, lambda: 50) as emulator, photometer("colorcal", emulator) as meter:
        assert meter.measure() == pytest.approx(139.2357, abs=1e-4)
        assert meter.needs_zeroing
        with pytest.raises(DeviceError, match="Cover its sensor"):
            meter.zero()
    reply = emulators.ColorCal(tmp_path, None).reply(b"r01")
    assert reply == b"\n\rOK00, 8053,52040,50642\n\r>"


@pytest.mark.parametrize("name", ["pr-655", "pr-670"])
def test_photo_research_converts_foot_lamberts_and_copes_with_no_flicker_or_light(name, tmp_path):
    with METERS[name](tmp_path, lambda: 18.65) as emulator:
        emulator.remote = emulator.synced = True
        assert emulator.reply(b"M1") == b"00000,0,1.865e+01,0.4035,0.4202\r\n"
        emulator.metric = emulator.flickers = False
        with photometer(name, emulator) as meter:
            assert meter.measure() == pytest.approx(18.65, rel=1e-3)
            emulator.flickers = True
            assert meter.measure() == pytest.approx(18.65, rel=1e-3)
            emulator.light = lambda: 0
            assert meter.measure() == 0
        eventually(lambda: not emulator.remote)


def test_a_colorcal_that_wants_a_carriage_return_is_read_too(tmp_path):
    with emulators.ColorCal(tmp_path, lambda: 50) as emulator:
        emulator.ending = b"\r"
        with photometer("colorcal", emulator) as meter:
            assert meter.measure() == pytest.approx(50)


@pytest.fixture
def unit(monkeypatch):
    return emulators.install_vpixx(monkeypatch)


@pytest.mark.parametrize("name", RESPONSE_DEVICES.names())
def test_a_response_device_has_buttons_for_each_count_and_invents_no_press(name, unit, tmp_path):
    with (
        emulators.CedrusPad(tmp_path) as pad,
        closing(RESPONSE_DEVICES[name](RigSettings(response_port=pad.port), Clock())) as device,
    ):
        device.connect()
        device.arm()
        most = min(9, len(device.all_buttons))
        for count in range(2, most + 1):
            assert len(set(device.buttons(count))) == count
        assert len(set(device.buttons(4, square=True))) == 4
        with pytest.raises(InputError, match="no set of"):
            device.buttons(most + 1)
        assert device.poll([]) == []


@pytest.mark.parametrize("idle", [0xFFFFFF, 0xE0FFF0])
def test_responsepixx_with_either_polarity(idle, unit):
    unit.word, clock = idle, SimulatedClock()
    green, red = idle ^ 4, idle ^ 1
    clock.sleep(7)
    with closing(RESPONSE_DEVICES["responsepixx"](RigSettings(), clock)) as box:
        box.connect()
        unit.change(99.0, red)
        unit.change(99.1, idle)
        box.arm()
        # Red goes down while green is still held, and its contact bounces as it opens.
        changes = [(100.45, green), (100.5, idle ^ 5), (100.6, red), (100.7, idle)]
        for change in (*changes, (100.702, red), (100.703, idle)):
            unit.change(*change)
        clock.sleep(1)
        expected = [("green", 8, pytest.approx(7.45)), ("red", 8, pytest.approx(7.5))]
        assert box.poll([]) == expected
        unit.attached = False
        with pytest.raises(DeviceError, match=r"USB cable.*vpixx-device-server"):
            box.poll([])


def test_responsepixx_hears_more_presses_than_its_log_holds(unit):
    with closing(RESPONSE_DEVICES["responsepixx"](RigSettings(), SimulatedClock())) as box:
        box.connect()
        for second in range(101, 1301):
            unit.change(second, 0xFFFFFE)
            unit.change(second + 0.1, 0xFFFFFF)
            assert [press.button for press in box.poll([])] == ["red"]


@pytest.mark.parametrize(
    ("family", "model"),
    [("viewpixx", "VIEWPixx"), ("datapixx", "DATAPixx3"), (None, "PROPixxCTRL")],
)
def test_each_vpixx_model_opens_and_takes_pixel_mode(family, model, monkeypatch):
    unit = emulators.install_vpixx(monkeypatch, model)
    for guns in ("RGB", "B"):
        vpixx.set_pixel_mode(family, guns, on=True)
        assert unit.pixel_mode == guns
        vpixx.set_pixel_mode(family, guns, on=False)
        assert unit.pixel_mode is None


@pytest.mark.parametrize("name", PROCESSORS.names())
def test_a_processor_is_switched_and_switched_back(name, unit, tmp_path):
    with emulators.BitsSharp(tmp_path) as bits:
        device, high, plain = (
            (bits, "monoPlusPlus", "BitsPlusPlus") if name == "bits#" else (unit, "M16", "C24")
        )
        kind = PROCESSORS[name]
        processor = kind(
            RigSettings(processor=name, encoding=kind.encoding, processor_port=bits.port)
        )
        processor.switch_mode()
        eventually(lambda: device.mode == high)
        processor.close()
        eventually(lambda: device.mode == plain)


def test_the_bits_sharp_is_asked_for_a_line_until_it_is_on_its_status_screen(tmp_path):
    line = np.arange(3 * 256).reshape(256, 3) % 256
    with emulators.BitsSharp(tmp_path, lambda count: line[:count]) as bits:
        processor = PROCESSORS["bits#"](RigSettings(processor_port=bits.port))
        for _ in range(2):
            np.testing.assert_array_equal(processor.read_line(256), line)
        assert bits.commands.count(b"$GetVideoLine=[1,256]") == 11
        bits.see = lambda count: line[:3]
        with pytest.raises(DeviceError, match="for a line of 256"):
            processor.read_line(256)
        processor.switch_mode()
        eventually(lambda: bits.mode == "monoPlusPlus")
        assert bits.commands[-1] + b"\r" == bytes.fromhex(
            "24 6D 6F 6E 6F 50 6C 75 73 50 6C 75 73 0D"
        )


def test_without_the_makers_library_the_message_names_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "pypixxlib", None)
    with pytest.raises(DeviceError, match="need pypixxlib"):
        PROCESSORS["datapixx"](RigSettings()).switch_mode()
