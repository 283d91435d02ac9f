import json
from contextlib import suppress

import numpy as np
import pytest

from natstim.calibration.record import Calibration
from natstim.errors import InputError, StateError
from natstim.rpc.address import Address
from natstim.rpc.display import DisplayClient
from natstim.v1 import display_pb2 as pb
from natstim_display.simulation import crt
from tests.services.display.support import write_rig
from tests.support.processes import eventually, natstim, service


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    """A display of its own, since a calibration changes the rig."""
    folder = tmp_path_factory.mktemp("display")
    flags = (
        "--simulate",
        f"--rig-file={write_rig(folder, encoding='mono++', resolution=[400, 320])}",
    )
    with service("display", folder, *flags) as (address, _), DisplayClient(address) as client:
        yield client


@pytest.fixture
def calibrate(client, tmp_path):
    rig = Address(client.address.host, client.address.port - 1)
    return lambda *flags, **options: natstim(
        "calibrate", f"--rig={rig}", *flags, cwd=tmp_path, **options
    )


def in_use(client):
    return Calibration.parse(client.calibration().calibration_json, "The rig's")


def test_the_simulated_crt_is_measured_made_linear_and_plotted(client, calibrate, tmp_path):
    assert "Simulated" in calibrate().stdout
    calibration = in_use(client)
    asked = np.linspace(0, 1, 1001)
    got = (crt.luminance(calibration.curve.drive(asked)) - crt.BLACK) / (crt.WHITE - crt.BLACK)
    assert abs(got - asked).max() < 0.005
    assert len(calibration.verifications) == 7
    assert max(one.nonlinearity for one in calibration.verifications) < 0.01
    assert f"calibrated {calibration.date:%Y-%m-%d}" in client.status().rig
    assert "image/svg" in (tmp_path / f"calibration-{calibration.id}.html").read_text("utf-8")


@pytest.mark.acceptance
def test_a_table_is_stored_unless_a_second_measurement_contradicts_it(client, calibrate, tmp_path):
    rows = [f"{v:.3f};{1 + 99 * v**1.8:.3f}".replace(".", ",") for v in np.linspace(0, 1, 9)]
    (tmp_path / "crt.csv").write_text("\n".join(["level;luminance", *rows]))
    assert "Not verified" in calibrate("--readings=crt.csv").stdout
    stored = in_use(client)
    assert stored.curve.luminance(0.5) == pytest.approx(1 + 99 * 0.5**1.8, abs=0.01)
    failed = calibrate("--readings=crt.csv", "--verify", "--place=0,0", expect=1)
    assert "is not stored" in failed.stderr
    assert in_use(client) == stored

    foreign = json.loads(stored.model_dump_json())
    foreign["mode"]["simulated"] = False
    with pytest.raises(InputError, match="of another rig"):
        client.store_calibration(json.dumps(foreign))
    with pytest.raises(InputError, match="is not a calibration"):
        client.store_calibration(json.dumps(foreign | {"id": "../elsewhere"}))


def test_readings_are_typed_in_and_a_slip_is_asked_for_again(client, calibrate):
    levels = [1, 1, *np.random.default_rng(0).permutation(np.linspace(0, 1, 9))]
    typed = ["ninety", *(f"{0.5 + 90 * level**2:.3f}".replace(".", ",") for level in levels)]
    done = calibrate("--typed", "--levels=9", "--no-verify", input="\n".join(typed) + "\n")
    assert "Type the reading as a number" in done.stderr
    assert (in_use(client).source, in_use(client).model) == ("typed in", "power law, gamma 2.000")


@pytest.mark.acceptance
def test_readings_that_are_refused_are_kept_to_be_mended(client, calibrate, tmp_path):
    levels = [1, 1, *np.random.default_rng(0).permutation(np.linspace(0, 1, 9))]
    typed = "".join(f"{230 if level == 0.5 else 0.5 + 90 * level**2}\n" for level in levels)
    done = calibrate("--typed", "--levels=9", input=typed, expect=2)
    assert "level 0.5 of full drive" in " ".join(done.stderr.split())
    (path,) = tmp_path.glob("readings-*.csv")
    path.write_text(path.read_text().replace("230", "23"))
    calibrate(f"--readings={path}")
    assert in_use(client).curve.luminance(0.5) == pytest.approx(23, abs=0.01)


def test_a_place_off_the_screen_is_refused_at_once_and_the_display_is_freed(client, calibrate):
    assert "do not fit the screen" in calibrate("--place=40,0", expect=2).stderr
    with client.measuring() as ask:
        ask(pb.MeasureRequest(patch=pb.Patch(level=1, size_deg=2)))
        with pytest.raises(StateError, match="busy with a calibration"):
            client.preflight([])
    assert list(client.self_test())


def test_a_caller_who_vanishes_frees_the_display(client):
    with (
        suppress(KeyboardInterrupt),
        DisplayClient(client.address) as other,
        other.measuring() as ask,
    ):
        ask(pb.MeasureRequest(patch=pb.Patch(level=1, size_deg=2)))
        raise KeyboardInterrupt

    def is_free():
        try:
            return list(client.self_test())
        except StateError:
            return False

    eventually(is_free)
