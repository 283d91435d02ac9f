import json
import os
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natstim.calibration.curve import Curve
from natstim.calibration.fitting import fit_curve
from natstim.calibration.procedure import Meter, Plan, calibrate, faults, from_readings
from natstim.calibration.readings import read_readings
from natstim.calibration.record import ScreenMode
from natstim.calibration.store import CalibrationStore
from natstim.errors import InputError

MODE = ScreenMode(
    simulated=True, encoding="m16", screen=None, resolution=(8, 8), refresh_hz=None, blue_to_red=128
)
SCREENS = {
    "power": lambda v: 0.5 + 99.5 * v**2.4,
    "offset": lambda v: (0.5 ** (1 / 2.2) + (100 ** (1 / 2.2) - 0.5 ** (1 / 2.2)) * v) ** 2.2,
    "cut-off": lambda v: 0.5 + 99.5 * (np.maximum(v - 0.1, 0) / 0.9) ** 2.2,
    "saturating": lambda v: 0.5 + 120 * np.tanh(1.2 * v**2.2),
    "linear": lambda v: 0.5 + 99.5 * v,
}


class Emulated(Meter):
    name = "emulated"

    def __init__(self, screen, seed=0, noise=0.005, warming=0.0):
        self._screen, self._noise, self._warming = screen, noise, warming
        self._rng, self._gain, self.places = np.random.default_rng(seed), 1.0, []

    def aim(self, place):
        self.places.append(place)

    def read(self, stage, levels, curve):
        readings = []
        for level in levels:
            self._gain += self._warming
            light = self._screen(curve.drive(level) if curve else level)
            readings.append((level, float(light * self._gain * self._rng.normal(1, self._noise))))
        return readings


def true_error(screen, curve):
    """The farthest that the corrected screen is from the line between its black and white."""
    asked = np.linspace(0, 1, 2001)
    return abs(
        (screen(curve.drive(asked)) - screen(0.0)) / (screen(1.0) - screen(0.0)) - asked
    ).max()


def test_the_emulated_crt_is_linear_to_half_a_percent_whatever_the_noise_does():
    screen = SCREENS["power"]
    for seed in range(40):
        curve = calibrate(Emulated(screen, seed), MODE, Plan(verify=False)).curve
        assert true_error(screen, curve) < 0.005


@pytest.mark.parametrize("name", SCREENS)
def test_a_screen_of_any_usual_shape_is_followed(name):
    screen = SCREENS[name]
    meters = (Emulated(screen, seed) for seed in range(5))
    curves = (calibrate(meter, MODE, Plan(verify=False)).curve for meter in meters)
    assert np.median([true_error(screen, curve) for curve in curves]) < 0.005
    few = calibrate(Emulated(screen, noise=0), MODE, Plan(17, 1, verify=False))
    assert true_error(screen, few.curve) < 0.002


def test_the_inverse_of_a_known_curve():
    curve, model = fit_curve([(v, 0.5 + 99.5 * v**2.2) for v in np.linspace(0, 1, 9)])
    assert model == "power law, gamma 2.200"
    assert curve.luminance(0.5) == pytest.approx(22.155, abs=1e-3)
    assert curve.drive([0, 0.5, 1]) == pytest.approx([0, 0.729740, 1], abs=1e-5)
    assert Curve(luminances=(1, 1, 2, 3, 3)).drive([0, 0.5, 1]) == pytest.approx([0, 0.5, 1])


@given(
    st.floats(0.8, 3.5), st.integers(8, 80), st.integers(0, 999), st.sampled_from([0.002, 0.015])
)
def test_the_drive_always_rises_and_only_noisy_readings_are_refused(gamma, levels, seed, noise):
    meter = Emulated(lambda v: 0.1 + 80 * v**gamma, seed, noise)
    try:
        curve = calibrate(meter, MODE, Plan(levels, 1, verify=False)).curve
    except InputError:
        assert noise == 0.015
        return
    drive = curve.drive(np.linspace(0, 1, 999))
    assert (np.diff(drive) > 0).all()
    assert (drive[0], drive[-1]) == (0, 1)


def test_a_noisy_meter_is_made_up_for_by_repeats():
    for seed in range(5):
        meter = Emulated(SCREENS["power"], seed, noise=0.015)
        assert true_error(SCREENS["power"], calibrate(meter, MODE, Plan(verify=False)).curve) < 0.01


@pytest.mark.parametrize(
    ("levels", "min_accepted_count"), [(8, 1), (9, 1), (12, 1), (17, 4), (33, 12), (65, 18)]
)
def test_clipping_screen_is_linear_to_two_percent_or_rejected(levels, min_accepted_count):
    errors = []
    for name in ("power", "offset", "saturating"):
        # A knee of 1 does not clip, so rejecting every case fails.
        for knee in (0.7, 0.8, 0.875, 0.93, 0.97, 1):

            def screen(drive, name=name, knee=knee):
                return SCREENS[name](np.minimum(drive / knee, 1))

            with suppress(InputError):
                curve, _ = fit_curve([(v, round(screen(v), 2)) for v in np.linspace(0, 1, levels)])
                errors.append(true_error(screen, curve))
    assert len(errors) >= min_accepted_count
    assert max(errors) < 0.02


def test_verification_visits_each_place_and_catches_drift_and_a_changed_screen():
    steady = Emulated(SCREENS["power"])
    calibration = calibrate(steady, MODE, Plan(places=[(-3, 0), (3, 0)]))
    assert steady.places == [one.place_deg for one in calibration.verifications]
    assert steady.places == [(0, 0), (-3, 0), (3, 0)]
    assert faults(calibration, 0.02) == []

    warming = calibrate(Emulated(SCREENS["power"], warming=2e-4), MODE, Plan(places=[]))
    assert "warm up" in faults(warming, 0.02)[-1]

    uneven = Emulated(lambda v: 0.5 + 99.5 * v ** (2.4 if len(uneven.places) == 1 else 2.0))
    (fault,) = faults(calibrate(uneven, MODE, Plan(places=[(3, 0)])), 0.02)
    assert "At (3°, 0°)" in fault


GOOD = [(level / 8, 0.5 + 80 * (level / 8) ** 2) for level in range(9)]


@pytest.mark.parametrize(
    ("readings", "message"),
    [
        (GOOD[::2], "8 different levels, not 5"),
        (GOOD[1:], "Measure black"),
        ([(level, 0.0) for level, _ in GOOD], "uncapped"),
        ([(level, 81 - light) for level, light in GOOD], "uncapped"),
        ([*GOOD[:4], (0.5, 205.0), *GOOD[5:]], "level 0.5 of full drive, with 205"),
        ([*GOOD[:2], (0.25, 0.55), *GOOD[3:]], "level 0.25 of full drive"),
        ([*GOOD[:6], (0.75, 4.55), *GOOD[7:]], "level 0.75 of full drive"),
        ([(level / 100, level / 10) for level in range(9)] + [(1, 80)], "Measure between"),
    ],
)
def test_readings_that_would_give_a_wrong_curve_are_refused(readings, message):
    with pytest.raises(InputError, match=message):
        fit_curve(readings)


@pytest.mark.parametrize(
    "text",
    [
        "level,luminance\n0,0.5\n0.2,80.25\n1,300\n",
        "\ufeffCRT, May\r\n\r\nLevel;Luminance\r\n0;0,5\r\n0,2;80,25\r\n;\r\n1;300\r\n",
        "luminance\tlevel\n0.5\t0\n80.25\t51\n300\t255\n",
        "level,luminance\n0,0.5\n20,80.25\n100,300\n",
        "Hz,85\nlevel,luminance,luminance before\n0,0.5,1\n0.2,80.25,1\n1,300,1\n",
        "level luminance\n0.0 0.50\n0.2 80.25\n1.0 300\n",
        "level,luminance\n-1,0.5\n-0.6,80.25\n1,300\n",
        "Grey level (0-255),Luminance (cd/m²),SD luminance\n0,0.5,1\n51,80.25,1\n255,300,1\n",
        "measurement,RGB,L [cd/m2],lum,note\n1,0,9,0.5,dark\n2,51,9,80.25,\n3,256,9,300,\n",
        "Intensity Luminance0 Luminance1\n0 0.5 nan\n0.1 nan nan\n0.2 nan 80.25\n1 300 NaN\n",
    ],
)
def test_a_table_as_people_save_it(text, tmp_path):
    (tmp_path / "readings.csv").write_bytes(text.encode())
    readings = read_readings(tmp_path / "readings.csv")
    np.testing.assert_allclose(readings, [(0, 0.5), (0.2, 80.25), (1, 300)], rtol=1e-15)


def test_a_table_that_ends_on_254_in_foot_lamberts(tmp_path):
    rows = [f"{code},{SCREENS['power'](code / 255) / 3.426259:.4f}" for code in range(0, 255, 2)]
    (tmp_path / "readings.csv").write_text("\n".join(["DAC,Lv (fL)", *rows]))
    curve, _ = fit_curve(read_readings(tmp_path / "readings.csv"))
    assert curve.luminance([0.5, 1]) == pytest.approx([SCREENS["power"](0.5), 100], abs=0.01)


def test_a_second_column_in_foot_lamberts_does_not_convert_the_first(tmp_path):
    (tmp_path / "readings.csv").write_text("level,Luminance (cd/m²),fL\n0,0,0\n1,100,29.2", "utf-8")
    assert read_readings(tmp_path / "readings.csv") == [(0, 0), (1, 100)]


@pytest.mark.parametrize("header", ["a,b,c", "level,lum_red,lum_green", "rgb,drive,luminance"])
def test_doubtful_columns_are_not_guessed(header, tmp_path):
    (tmp_path / "readings.csv").write_text(f"{header}\n0,1,1\n1,90,80\n")
    with pytest.raises(InputError, match=f"has the columns {header.replace(',', ', ')}"):
        read_readings(tmp_path / "readings.csv")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("0,1\n240,90", "line 3: the highest level"),
        ("0,1\n0.5,4o\n1,90", "line 3: luminance must be a number"),
        ("-,-\nV,cd\n0,1\n1,90", "line 3: level must be a number"),
        ("0,1\n,40\n1,90", "line 3: level is empty"),
        ("0,-50\n1,90", "line 2: luminance is negative"),
    ],
)
def test_a_doubtful_table_names_the_line(rows, message, tmp_path):
    (tmp_path / "readings.csv").write_text(f"level,luminance\n{rows}\n")
    with pytest.raises(InputError, match=message):
        read_readings(tmp_path / "readings.csv")


def test_the_store_gives_the_newest_of_this_rig_and_refuses_what_it_cannot_read(tmp_path):
    store = CalibrationStore(tmp_path)
    real = MODE.model_copy(update={"simulated": False})
    old, new, other = (from_readings(GOOD, one, "test") for one in (MODE, MODE, real))
    for calibration in (old, new, other, old):
        store.adopt(calibration, calibration.mode)
    assert (store.latest(MODE).id, store.latest(MODE).number) == (new.id, 2)
    assert store.latest(MODE.model_copy(update={"encoding": "mono++"})) is None

    path = tmp_path / f"{old.id}.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": 3}))
    with pytest.raises(InputError, match="format version 3"):
        store.latest(MODE)
    path.write_text("{")
    with pytest.raises(InputError, match="is not a calibration"):
        store.latest(MODE)


def test_no_clock_that_runs_a_year_fast_decides_which_calibration_is_used(tmp_path):
    store, now = CalibrationStore(tmp_path), datetime.now(UTC)

    def dated(days):
        return from_readings(GOOD, MODE, "test").model_copy(update={"date": now + timedelta(days)})

    # As the first release stored it, 100 days ago.
    first = dated(265)
    fields = json.loads(first.model_dump_json(exclude={"number"})) | {"version": 1}
    (path := tmp_path / f"{first.id}.json").write_text(json.dumps(fields))
    os.utime(path, (written := (now - timedelta(100)).timestamp(), written))
    opened = store.latest(MODE)
    assert json.loads(opened.model_dump_json(exclude={"number"})) == fields
    assert store.age(opened).days == 100

    for calibration in (dated(365), dated(-365), dated(0)):
        store.adopt(calibration, MODE)
        assert store.latest(MODE).id == calibration.id
        assert now <= store.latest(MODE).date <= datetime.now(UTC)
