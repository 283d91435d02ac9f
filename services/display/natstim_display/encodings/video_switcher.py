"""The VideoSwitcher adds blue, the coarse part, to attenuated red. Green would fire its trigger."""

from natstim_display.encodings import ENCODINGS, Encoding, Guns, Levels
from natstim_display.settings import RigSettings


@ENCODINGS.register("videoswitcher")
class VideoSwitcher(Encoding):
    # Red is rounded a second time when the ratio is not whole.
    slack = 1.01

    def __init__(self, settings: RigSettings) -> None:
        super().__init__(settings)
        ratio = float(settings.blue_to_red)
        self.top = 255 * (ratio + 1)
        # The quarter keeps an exact multiple of the ratio clear of the division's rounding.
        self.glsl = f"""
            float blue = min(floor((float(code) + 0.25) / {ratio}), 255.0);
            return vec3(min(floor(float(code) - {ratio} * blue + 0.5), 255.0), 0, blue);
        """

    def decode(self, pixels: Guns) -> Levels:
        return (pixels[..., 0] + self.settings.blue_to_red * pixels[..., 2]) / float(self.top)
