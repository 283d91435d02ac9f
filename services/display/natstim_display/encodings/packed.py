"""A word split over red and green, which a video processor joins again. Blue 0 means no overlay."""

from natstim_display.encodings import ENCODINGS, Encoding, Guns, Levels


@ENCODINGS.register("mono++")
class MonoPlusPlus(Encoding):
    top = 2**14 - 1
    glsl = "return vec3(code >> 6, (code & 63) << 2, 0);"

    def decode(self, pixels: Guns) -> Levels:
        return (pixels[..., 0] * 64 + pixels[..., 1] // 4) / float(self.top)


@ENCODINGS.register("m16")
class M16(Encoding):
    top = 2**16 - 1
    glsl = "return vec3(code >> 8, code & 255, 0);"

    def decode(self, pixels: Guns) -> Levels:
        return (pixels[..., 0] * 256 + pixels[..., 1]) / float(self.top)
