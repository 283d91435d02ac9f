import importlib
import sys
import time
from contextlib import closing, contextmanager
from types import SimpleNamespace

import pytest
import serial
from hypothesis import given
from hypothesis import strategies as st

from natstim.errors import DeviceError, InputError
from natstim_display.devices import xid_port
from natstim_display.devices.clock import Clock
from natstim_display.devices.light_sensor import LightSensor
from natstim_display.devices.xid_packets import KeyEvent, PacketReader
from natstim_display.responses import cedrus
from natstim_display.settings import RigSettings
from natstim_display.simulation.clock import SimulatedClock
from tests.services.display.emulators import CedrusPad
from tests.support.processes import eventually

hexed = bytes.fromhex
PACKETS = {
    "6B 70 F4 01 00 00": KeyEvent(0, 3, True, 500),
    "6B 60 6B 02 00 00": KeyEvent(0, 3, False, 619),
    "6B 30 40 E2 01 00": KeyEvent(0, 1, True, 123_456),
    "6B B0 00 00 00 01": KeyEvent(0, 5, True, 16_777_216),
    "6B 31 0A 00 00 00": KeyEvent(1, 1, True, 10),
}


@contextmanager
def connected(pad, **settings):
    settings = RigSettings(**{"response_port": pad.port} | settings)
    with closing(cedrus.Cedrus(settings, Clock())) as driver:
        driver.connect()
        eventually(lambda: pad.commands[-1] == b"e5")
        yield driver


def presses(driver, count=1):
    found = []
    eventually(lambda: found.extend(driver.poll(())) or len(found) >= count)
    return found


@pytest.mark.parametrize(("packet", "event"), PACKETS.items())
def test_reader_and_emulator_agree_with_known_packets(packet, event, tmp_path):
    assert PacketReader().feed(hexed(packet), latest_ms=2**32) == [event]
    pad = CedrusPad(tmp_path)
    pad.now = lambda: 0
    pad.reply(b"e5")
    pad.now = lambda: event.ms / 1000
    assert pad.packet(event.key, event.pressed, event.port) == hexed(packet)


@pytest.mark.parametrize(
    ("model", "identity", "query", "timer"),
    [
        ("RB-530", "32 31 31", b"e3", "65 33 E8 03 00 00"),
        ("RB-840", "32 33 32", b"_e5", "5F 65 35 E8 03 00 00"),
    ],
)
def test_the_emulator_gives_the_known_replies(model, identity, query, timer, tmp_path):
    pad = CedrusPad(tmp_path, model)
    assert pad.reply(hexed("5F 63 31")) == hexed("5F 78 69 64 30")
    assert b"".join(map(pad.reply, (b"_d2", b"_d3", b"_d4"))) == hexed(identity)
    pad.now = lambda: 0
    assert pad.reply(b"e1") is pad.reply(b"e5") is None
    pad.now = lambda: 1
    assert pad.reply(query) == hexed(timer)


def test_a_short_read_and_a_stray_byte_lose_no_press():
    reader, packet = PacketReader(), hexed("6B 30 F4 01 00 00")
    chunks = packet[:2], packet[2:], b"\xff", packet
    events = [event for chunk in chunks for event in reader.feed(chunk, 1000)]
    assert (events, reader.discarded) == (2 * [KeyEvent(0, 1, True, 500)], 1)


@pytest.mark.parametrize("before", ["5F 78 69 64 30", "6B F0 31", "6B F0 31 31", "6B"])
def test_a_stray_reply_or_a_cut_packet_is_skipped(before):
    reader = PacketReader()
    events = reader.feed(hexed(before) + hexed("6B E0 31 31 31 00"), latest_ms=3_224_000)
    assert (events, reader.discarded) == ([KeyEvent(0, 7, False, 3_223_857)], len(hexed(before)))


@given(
    st.lists(st.tuples(st.binary(max_size=4), st.integers(0, 7), st.integers(0, 20_000))),
    st.integers(1, 20),
)
def test_no_cutting_or_litter_loses_a_press(sent, chunk):
    stream = b"".join(
        litter + bytes([0x6B, key << 5 | 0x10]) + ms.to_bytes(4, "little")
        for litter, key, ms in sent
    )
    reader = PacketReader()
    chunks = (stream[at : at + chunk] for at in range(0, len(stream), chunk))
    events = [event for data in chunks for event in reader.feed(data, 20_000)]
    assert [(event.key, event.ms) for event in events] == [(key, ms) for _, key, ms in sent]


@pytest.fixture
def pyxid(monkeypatch):
    """Cedrus's own client, with a stand-in for the FTDI library that opens the emulator."""
    port = []

    class Handle:
        def __init__(self, index):
            self._line = serial.Serial(port[0], timeout=0.5)
            self.read, self.write, self.close = self._line.read, self._line.write, self._line.close

        def setTimeouts(self, read_ms, write_ms):
            # Longer, so that a busy machine is not taken for a silent pad.
            self._line.timeout = read_ms / 100

        def purge(self, mask=0):
            self._line.reset_input_buffer()

        def __getattr__(self, name):
            return lambda *_: None

    ftd2xx = SimpleNamespace(DeviceError=OSError, createDeviceInfoList=lambda: 1, open=Handle)
    monkeypatch.setitem(sys.modules, "ftd2xx", ftd2xx)
    for name in [name for name in sys.modules if name.startswith("pyxid2")]:
        monkeypatch.delitem(sys.modules, name)

    def open_pad(path):
        port.append(path)
        return importlib.import_module("pyxid2").get_xid_devices()[0]

    return open_pad


@pytest.mark.parametrize(
    ("model", "by_index"),
    [
        ("RB-530", ["top", "left", "middle", "right", "bottom"]),
        ("RB-740", list("1234567")),
        (
            "RB-830",
            [f"left {key}" for key in ("outer", "centre", "inner", "lower")]
            + [f"right {key}" for key in ("lower", "inner", "centre", "outer")],
        ),
        ("RB-844", list("12345678")),
        ("Riponda", list("1234567")),
    ],
)
def test_cedruss_own_client_reads_the_emulator_as_the_driver_does(model, by_index, pyxid, tmp_path):
    with CedrusPad(tmp_path, model, baud=None) as pad:
        with connected(pad) as driver:
            assert driver.name.startswith(f"Cedrus {model}")
            keys = [1, 3, 4, 5, 6] if "RB-5" in model else range(8 - len(by_index), 8)
            for key in keys:
                pad.press(key)
            ours = [press.button for press in presses(driver, len(keys))]
        theirs = pyxid(pad.port)
        assert model in theirs.device_name
        for key, button in zip(keys, ours, strict=True):
            pad.send(packet := pad.packet(key))
            eventually(lambda: theirs.poll_for_response() or theirs.has_response())
            response = theirs.get_next_response()
            assert (response["port"], response["pressed"]) == (0, True)
            assert by_index[response["key"]] == button
            assert response["time"] == int.from_bytes(packet[2:], "little")


def usb(device, pid=0x6001, product="FT232R USB UART", vid=0x0403):
    return SimpleNamespace(device=str(device), vid=vid, pid=pid, manufacturer=None, product=product)


def test_port_rate_and_mode_are_found_and_a_lost_reply_is_asked_for_again(tmp_path, monkeypatch):
    (tmp_path / "other").mkdir()
    with (
        CedrusPad(tmp_path, "RB-730", baud=9600, protocol=2, deaf=1) as pad,
        CedrusPad(tmp_path / "other", "c-pod") as pod,
    ):
        ports = [usb(tmp_path / "gone", 0xF228), usb(pod.port, 0xF228), usb(pad.port, 0xF228)]
        monkeypatch.setattr(xid_port.list_ports, "comports", lambda: ports)
        with connected(pad, response_port=None) as driver:
            assert (driver.name, pad.protocol) == ("Cedrus RB-730", 0)


def test_a_port_that_may_send_markers_gets_not_one_byte(tmp_path, monkeypatch):
    with CedrusPad(tmp_path) as box:
        for port, settings, message in (
            (usb(box.port), {}, f"It may be on {box.port}"),
            (usb(box.port, 0xF228), {"markers": {"cedrus": {"port": box.port}}}, "No Cedrus pad"),
            (usb(box.port, product="RB-740"), {"photometer_port": box.port}, "No Cedrus pad"),
        ):
            monkeypatch.setattr(xid_port.list_ports, "comports", lambda port=port: [port])
            with pytest.raises(DeviceError, match=message):
                cedrus.Cedrus(RigSettings(**settings), Clock()).connect()
        assert box.commands == []


def test_the_latency_timer_is_cut(tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(serial.Serial, "set_low_latency_mode", lambda _, on: asked.append(on))
    with CedrusPad(tmp_path) as pad, connected(pad):
        assert asked == [True]


@pytest.mark.parametrize("model", ["RB-840", "c-pod", "StimTracker", "StimTracker 1"])
def test_lines_are_raised_with_cedruss_bytes(model, tmp_path):
    with CedrusPad(tmp_path, model) as box, closing(xid_port.XidPort(model, box.port)) as port:
        port.set_pulse(10)
        port.raise_lines(5)
        sent = [hexed("6D 70 0A 00 00 00"), b"_mp", hexed("6D 68 05 00")]
        eventually(lambda: box.commands[-3:] == sent)


def test_an_old_pad_sends_no_markers(tmp_path):
    with (
        CedrusPad(tmp_path) as pad,
        connected(pad) as driver,
        pytest.raises(DeviceError, match="RB-x30 pad cannot"),
    ):
        driver.port.set_pulse(10)


def test_cedruss_own_client_reads_the_light_sensor_as_the_driver_does(pyxid, tmp_path):
    with CedrusPad(tmp_path, "StimTracker", baud=None) as box:
        box.now = lambda: 0
        settings = RigSettings(light_sensor_port=box.port)
        with closing(LightSensor(settings, 2, clock := SimulatedClock())) as sensor:
            sensor.arm()
            eventually(lambda: box.commands[-1] == b"e5")
            box.reported.add(b"A")
            box.light(0.1, sensor=b"A")
            box.light(0.2, on=False, sensor=b"B")
            box.light(0.3671, sensor=b"B")
            assert sensor.first_light() - clock.now() == pytest.approx(0.3671, abs=0.0005)
        theirs = pyxid(box.port)
        assert box.reported == {b"A"}
        theirs.set_enable_usb_output("B", True)
        eventually(lambda: b"B" in box.reported)
        box.light(0.3671, sensor=b"B")
        eventually(lambda: theirs.poll_for_response() or theirs.has_response())
        response = theirs.get_next_response()
        assert (response["port"], response["pressed"], response["time"]) == (b"B", True, 367)


def test_a_press_is_timed_by_the_box_however_late_it_is_read_and_both_times_are_kept(tmp_path):
    with CedrusPad(tmp_path, drift=1e-3) as pad, connected(pad) as driver:
        pad.now = lambda: 0
        pad.commands.clear()
        before = time.perf_counter()
        driver.arm()
        after = time.perf_counter()
        eventually(lambda: pad.commands and pad._zero == 0)
        pad.now = lambda: 1
        time.sleep(1.2)
        pad.send(
            pad.packet(1, port=1) + pad.packet(2) + b"\xff" + pad.packet(3) + pad.packet(3, False)
        )
        (press,) = presses(driver)
        assert (press.button, driver.discarded_bytes) == ("left", 1)
        assert before + 1.001 < press.box_time < after + 1.001
        assert press.host_time > after + 1.2


def test_an_unplugged_pad_is_noticed_and_found_again(tmp_path):
    with CedrusPad(tmp_path) as pad, connected(pad) as driver:
        pad.unplug()
        with pytest.raises(DeviceError, match="unplugged"):
            driver.poll(())
        with pytest.raises(DeviceError, match="Cannot open"):
            driver.connect()
        pad.plug()
        driver.connect()
        pad.send(hexed("6B B0 00 00 00 00"))
        assert presses(driver)[0].button == "right"


def test_the_rig_files_buttons_come_first_and_must_exist(tmp_path):
    buttons = {
        "buttons": {4: ("1", "2", "3", "9"), 3: ("8", "2", "3")},
        "square_buttons": [*"5678"],
    }
    with CedrusPad(tmp_path, "RB-834") as pad, connected(pad, **buttons) as driver:
        assert driver.buttons(3) == ["8", "2", "3"]
        assert driver.buttons(4, square=True) == ["5", "6", "7", "8"]
        with pytest.raises(InputError, match="Unknown Cedrus RB-834 button '9'"):
            driver.buttons(4)


@pytest.mark.parametrize("pad", cedrus.PADS.values(), ids=lambda pad: pad.names[0])
def test_each_pad_has_a_row_for_every_count_of_its_buttons(pad):
    assert sorted(pad.rows) == list(range(2, len(pad.keys) + 1))
    for count, row in (*pad.rows.items(), (4, pad.square)):
        assert len(set(row) & set(pad.keys.values())) == count
