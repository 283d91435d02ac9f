"""Equal guns, at the framebuffer's own depth."""

from natstim_display.encodings import ENCODINGS, Encoding, Guns, Levels


@ENCODINGS.register("8-bit")
class EightBit(Encoding):
    high_bit = False
    top = 255
    glsl = "return vec3(code);"

    def decode(self, pixels: Guns) -> Levels:
        return pixels[..., 1] / float(self.top)


@ENCODINGS.register("10-bit")
class TenBit(EightBit):
    gun_bits = 10
    high_bit = True
    top = 1023
