"""Pseudo-grey: steps between two greys, made by raising one or two guns by one."""

import numpy as np

from natstim_display.encodings import ENCODINGS, Encoding, Guns, Levels

_LUMINANCE_SHARES = np.array([0.299, 0.587, 0.114])


@ENCODINGS.register("bit-stealing")
class BitStealing(Encoding):
    top = 2**12 - 1
    # The steps are uneven, and the last sixteen codes are all white.
    slack = 18
    # Each hexadecimal digit, from the right, is one slot's boost: 1 blue, 2 red, 4 green.
    glsl = """
        uint eight = (code & 8) == 0 ? 0x32211100u : 0x66555443u;
        int boost = int(eight >> uint(4 * (code & 7)));
        return vec3(min((code >> 4) + (ivec3(boost >> 1, boost >> 2, boost) & 1), 255));
    """

    def decode(self, pixels: Guns) -> Levels:
        return np.asarray(pixels @ _LUMINANCE_SHARES / 255)
