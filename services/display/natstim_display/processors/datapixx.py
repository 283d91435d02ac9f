"""VPixx's DATAPixx, VIEWPixx and PROPixx."""

from contextlib import suppress
from typing import Any

from natstim.errors import DeviceError
from natstim_display.devices import vpixx
from natstim_display.processors import PROCESSORS, Processor


@PROCESSORS.register("datapixx")
@PROCESSORS.register("viewpixx")
@PROCESSORS.register("propixx")
class DataPixx(Processor):
    encoding = "m16"
    _switched = False

    def switch_mode(self) -> None:
        # Left open: the library has one connection, which a RESPONSEPixx shares.
        self._set("M16")
        self._switched = True

    def close(self) -> None:
        if self._switched:
            with suppress(DeviceError), vpixx.talking():
                self._set("C24").close()

    def _set(self, mode: str) -> Any:
        unit = vpixx.open_unit(self.settings.processor)
        with vpixx.talking():
            unit.setVideoMode(mode)
            unit.updateRegisterCache()
            found = unit.getVideoMode()
        if found != mode:
            raise DeviceError(f"The VPixx unit stays in {found}, not {mode}. Switch it off and on.")
        return unit
