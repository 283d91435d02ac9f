"""`natstim calibrate`: measure the screen, and store the curve that makes it linear."""

from pathlib import Path
from typing import Annotated

import typer

from natstim.cli.options import THIS_MACHINE, Overwrite, RigAddress
from natstim.errors import InputError, StateError, check_range

app = typer.Typer()


@app.command()
def calibrate(
    rig: RigAddress = THIS_MACHINE,
    readings: Annotated[
        Path | None,
        typer.Option(metavar="FILE.csv", help="Take readings from columns level and luminance."),
    ] = None,
    typed: Annotated[
        bool,
        typer.Option("--typed", help="Type in readings. Default if the rig has no photometer."),
    ] = False,
    levels: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 65, or 17 typed.")
    ] = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Default: 3, or 1 typed.")
    ] = None,
    place: Annotated[
        list[str] | None,
        typer.Option(
            metavar="X,Y",
            help="A texture's centre in degrees, at which to verify; repeat it for more, or give "
            "0,0 for the centre alone. Default: the six places of the paper's experiments.",
        ),
    ] = None,
    size: Annotated[float, typer.Option(metavar="DEG", help="The patch's width.")] = 5,
    verify: Annotated[
        bool | None,
        typer.Option(
            help="Measure again with the correction on. Default: yes, except with --readings."
        ),
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="PERCENT", help="The most drift or nonlinearity to accept.")
    ] = 2,
    out: Annotated[
        Path | None,
        typer.Option(metavar="FILE.html", help="The plots. Default: calibration-ID.html."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure the screen's gamma, then verify and store it."""
    from natstim.calibration import procedure, report
    from natstim.calibration.readings import read_readings
    from natstim.calibration.record import Calibration, ScreenMode
    from natstim.cli import terminal
    from natstim.cli.meters import RigMeter, TypedMeter
    from natstim.common.files import check_new
    from natstim.rpc.address import Address
    from natstim.rpc.display import DisplayClient

    check_range("--tolerance", tolerance, 0.1, 100)
    if out:
        check_new(out, overwrite)
    places = [_parse_place(text) for text in place] if place else procedure.PAPER_PLACES
    places = [one for one in places if one != procedure.CENTRE]
    with DisplayClient(Address.parse(rig).of("display")) as display:
        found = display.calibration()
        mode = ScreenMode.model_validate_json(found.mode_json)
        typed = typed or not found.has_photometer
        plan = procedure.Plan(
            (17 if typed else 65) if levels is None else levels,
            (1 if typed else 3) if repeats is None else repeats,
            places,
            not readings if verify is None else verify,
        )
        if readings:
            calibration = procedure.from_readings(read_readings(readings), mode, readings.name)
        if plan.verify or not readings:
            with display.measuring() as ask:
                where = ask, size, places if plan.verify else ()
                meter = TypedMeter(*where) if typed else RigMeter(*where, mode.simulated)
                with meter.saving_on_failure():
                    calibration = (
                        procedure.verify(meter, calibration, plan)
                        if readings
                        else procedure.calibrate(meter, mode, plan)
                    )
        faults = procedure.faults(calibration, tolerance / 100)
        if not faults:
            display.store_calibration(calibration.model_dump_json())
            # The rig has dated it by its own clock.
            calibration = Calibration.parse(display.calibration().calibration_json, "The rig's")

    terminal.out.print(("Simulated rig. " if mode.simulated else "") + report.summary(calibration))
    if calibration.verifications:
        terminal.print_table(report.PLACE_COLUMNS, report.place_rows(calibration))
    if not faults:
        terminal.out.print(f"Stored on the rig as {calibration.id}. Sessions use it from now on.")
    out = out or Path(f"calibration-{calibration.id}.html")
    report.calibration_page(calibration, faults).save(out, overwrite)
    terminal.out.print(f"The plots are in {out}.")
    if faults:
        raise StateError(f"The calibration failed its check, and is not stored. {' '.join(faults)}")


def _parse_place(text: str) -> tuple[float, float]:
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        raise InputError(f"--place is X,Y in degrees, such as -3.5,0, not {text!r}.") from None
    return x, y
