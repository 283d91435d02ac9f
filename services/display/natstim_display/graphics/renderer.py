"""Draws scenes: one shader does the ramp, the gamma correction and the encoding."""

from ctypes import byref

import numpy as np
from numpy.typing import NDArray
from pyglet import gl
from pyglet.graphics.shader import Shader, ShaderProgram

from natstim.calibration.curve import Curve
from natstim_display.encodings import Encoding, Guns
from natstim_display.screen.geometry import Box
from natstim_display.screen.scenes import Quad, Scene

_TABLE_STEPS = 4095
_VERTEX = """#version 330 core
noperspective out vec2 place;
void main() {
    place = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(2.0 * place.x - 1.0, 1.0 - 2.0 * place.y, 0.0, 1.0);
}
"""
_FRAGMENT = """#version 330 core
noperspective in vec2 place;
out vec4 colour;
uniform sampler2D picture, table;
uniform vec3 state;  // level, strength, frame number

vec3 guns(int code) {{ {guns} }}

uint scramble(uint x) {{
    x = (x ^ (x >> 16)) * 0x7feb352du;
    x = (x ^ (x >> 15)) * 0x846ca68bu;
    return x ^ (x >> 16);
}}

float noise() {{
    uvec2 pixel = uvec2(gl_FragCoord.xy);
    uint bits = scramble(scramble(pixel.x + (pixel.y << 16)) + uint(state.z));
    return (float(bits >> 18) + 0.5) / 16384.0;
}}

void main() {{
    float luminance = mix(state.x, texture(picture, place).r, state.y);
    // Indexed by the square root, the table is nearly straight, and finest near black.
    float index = sqrt(clamp(luminance, 0.0, 1.0)) * {steps}.0;
    vec2 entry = texture(table, vec2((floor(index) + 0.5) / ({steps}.0 + 1.0), 0.5)).rg;
    float drive = entry.x + entry.y * fract(index);
    colour = vec4(guns(int(drive * {top} + {rounding})) * (1.0 / {gun_top}.0), 1.0);
}}
"""


class Framebuffer:
    """A place to draw that no window system touches."""

    def __init__(self, width: int, height: int, gun_bits: int) -> None:
        self.name, storage = gl.GLuint(), gl.GLuint()
        gl.glGenFramebuffers(1, byref(self.name))
        gl.glGenRenderbuffers(1, byref(storage))
        gl.glBindRenderbuffer(gl.GL_RENDERBUFFER, storage)
        layout = gl.GL_RGB10_A2 if gun_bits == 10 else gl.GL_RGBA8
        gl.glRenderbufferStorage(gl.GL_RENDERBUFFER, layout, width, height)
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self.name)
        gl.glFramebufferRenderbuffer(
            gl.GL_FRAMEBUFFER, gl.GL_COLOR_ATTACHMENT0, gl.GL_RENDERBUFFER, storage
        )


class Renderer:
    """Draws into the window's back buffer, or off screen into a framebuffer of its own."""

    def __init__(self, encoding: Encoding, width: int, height: int, off_screen: bool) -> None:
        self._whole = Box(0, 0, width, height)
        self._gun_top = 2**encoding.gun_bits - 1
        self._dither = encoding.settings.dither
        self._frame = 0
        self._textures: dict[int | None, gl.GLuint] = {}
        self._colours: dict[float, list[float]] = {}
        self._swatch = Framebuffer(1, 1, encoding.gun_bits).name
        self._target = Framebuffer(width, height, encoding.gun_bits).name if off_screen else 0
        gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._target)
        for meddler in (gl.GL_DITHER, gl.GL_BLEND, gl.GL_FRAMEBUFFER_SRGB, gl.GL_MULTISAMPLE):
            gl.glDisable(meddler)

        fragment = _FRAGMENT.format(
            guns=encoding.glsl,
            steps=_TABLE_STEPS,
            top=float(encoding.top),
            rounding="noise()" if self._dither else 0.5,
            gun_top=self._gun_top,
        )
        self._program = ShaderProgram(Shader(_VERTEX, "vertex"), Shader(fragment, "fragment"))
        self._program.use()
        self._program["table"] = 1
        self._state = gl.glGetUniformLocation(self._program.id, b"state")
        corners, self._table = gl.GLuint(), _new_texture()
        gl.glGenVertexArrays(1, byref(corners))
        gl.glBindVertexArray(corners)
        self.upload(None, np.zeros((1, 1), np.float32))

    def set_curve(self, curve: Curve) -> None:
        drive = curve.drive(np.linspace(0, 1, _TABLE_STEPS + 1) ** 2)
        entries = np.stack([drive, np.diff(drive, append=drive[-1])], axis=-1)
        gl.glActiveTexture(gl.GL_TEXTURE1)
        _fill(self._table, entries[np.newaxis], gl.GL_RG32F, gl.GL_RG)
        gl.glActiveTexture(gl.GL_TEXTURE0)
        self._colours.clear()

    def upload(self, slot: int | None, luminance: NDArray[np.float32]) -> None:
        if slot not in self._textures:
            self._textures[slot] = _new_texture()
        _fill(self._textures[slot], luminance, gl.GL_R32F, gl.GL_RED)

    def draw(self, scene: Scene, raw_pixel: tuple[int, int, int] | None = None) -> None:
        # A float holds whole numbers exactly up to 2**24.
        self._frame = (self._frame + 1) % 2**24
        red, green, blue = self._colour(scene.background)
        gl.glClearColor(red, green, blue, 1)
        gl.glClear(gl.GL_COLOR_BUFFER_BIT)
        if self._dither and scene.background:
            self._draw(Quad(self._whole, scene.background))
        for quad in scene.quads:
            self._draw(quad)
        if raw_pixel is not None:
            # A clear passes by the shader, and so by gamma correction, dither and encoding.
            red, green, blue = (gun / self._gun_top for gun in raw_pixel)
            gl.glEnable(gl.GL_SCISSOR_TEST)
            gl.glScissor(*self._from_below(Box(0, 0, 1, 1)))
            gl.glClearColor(red, green, blue, 1)
            gl.glClear(gl.GL_COLOR_BUFFER_BIT)
            gl.glDisable(gl.GL_SCISSOR_TEST)

    def read(self, box: Box) -> Guns:
        """What was last drawn, top row first."""
        kind, size = (
            (gl.GL_UNSIGNED_BYTE, np.uint8) if self._gun_top == 255 else (gl.GL_FLOAT, np.float32)
        )
        pixels = np.empty((box.height, box.width, 4), size)
        gl.glReadPixels(*self._from_below(box), gl.GL_RGBA, kind, pixels.ctypes.data)
        guns = pixels[::-1, :, :3]
        return (guns if self._gun_top == 255 else np.rint(guns * self._gun_top)).astype(np.uint16)

    def _draw(self, quad: Quad) -> None:
        gl.glViewport(*self._from_below(quad.box))
        gl.glBindTexture(gl.GL_TEXTURE_2D, self._textures[quad.slot])
        gl.glUniform3f(self._state, quad.level, quad.strength, self._frame)
        gl.glDrawArrays(gl.GL_TRIANGLE_STRIP, 0, 4)

    def _colour(self, level: float) -> list[float]:
        """The shader encodes one pixel of the background, and a clear spreads it cheaply."""
        if level not in self._colours:
            corner = Box(0, self._whole.height - 1, 1, 1)
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._swatch)
            self._draw(Quad(corner, level))
            self._colours = {level: (self.read(corner)[0, 0] / self._gun_top).tolist()}
            gl.glBindFramebuffer(gl.GL_FRAMEBUFFER, self._target)
        return self._colours[level]

    def _from_below(self, box: Box) -> tuple[int, int, int, int]:
        return box.left, self._whole.height - box.bottom, box.width, box.height


def _new_texture() -> gl.GLuint:
    name = gl.GLuint()
    gl.glGenTextures(1, byref(name))
    return name


def _fill(texture: gl.GLuint, values: NDArray[np.floating], stored: int, given: int) -> None:
    floats = np.ascontiguousarray(values, np.float32)
    height, width = floats.shape[:2]
    gl.glBindTexture(gl.GL_TEXTURE_2D, texture)
    for setting in (gl.GL_TEXTURE_MIN_FILTER, gl.GL_TEXTURE_MAG_FILTER):
        gl.glTexParameteri(gl.GL_TEXTURE_2D, setting, gl.GL_NEAREST)
    for setting in (gl.GL_TEXTURE_WRAP_S, gl.GL_TEXTURE_WRAP_T):
        gl.glTexParameteri(gl.GL_TEXTURE_2D, setting, gl.GL_CLAMP_TO_EDGE)
    gl.glTexImage2D(
        gl.GL_TEXTURE_2D, 0, stored, width, height, 0, given, gl.GL_FLOAT, floats.ctypes.data
    )
