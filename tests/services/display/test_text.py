"""Text in any script is drawn rightly, or refused."""

import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from hypothesis import given, settings
from hypothesis import strategies as st

from natstim.errors import InputError
from natstim_display.screen import fonts, text
from natstim_display.screen.text import load_font, typeset

SCREEN = 1366, 768


def make_font(path, family, characters, height):
    """Each character is a solid bar, `height` thousandths of the font's size tall."""
    pen = TTGlyphPen(None)
    pen.moveTo((100, 0))
    for corner in ((100, height), (900, height), (900, 0)):
        pen.lineTo(corner)
    pen.closePath()
    font = FontBuilder(1000)
    font.setupGlyphOrder([".notdef", "bar"])
    font.setupCharacterMap(dict.fromkeys(map(ord, characters), "bar"))
    font.setupGlyf({"bar": pen.glyph(), ".notdef": TTGlyphPen(None).glyph()})
    font.setupHorizontalMetrics({"bar": (1000, 100), ".notdef": (1000, 0)})
    font.setupHorizontalHeader(ascent=900, descent=-100)
    font.setupNameTable({"familyName": family, "styleName": "Regular"})
    font.save(path)


@pytest.fixture(scope="module", autouse=True)
def system_fonts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fonts")
    for region, height in (("JP", 200), ("SC", 500), ("TC", 800)):
        make_font(folder / f"{region}.ttf", f"Test Sans CJK {region}", "请請字の。", height)
    (folder / "damaged.ttf").write_bytes(b"no font")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fonts, "FONT_FOLDERS", (str(folder),))
        yield folder


def ink(message, font=None, screen=SCREEN):
    """Cropped to what is drawn."""
    page = typeset(message, load_font(font), *screen) > 0.5
    rows, columns = np.nonzero(page)
    return page[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


@pytest.mark.parametrize(("message", "height"), [("请字", 0.5), ("請字", 0.8), ("字の", 0.2)])
def test_a_script_that_the_default_lacks_comes_from_the_font_for_its_language(message, height):
    assert len(ink(message)) == pytest.approx(height * 22, abs=1)


def test_one_line_mixes_fonts():
    mixed, latin, chinese = ink("Press请"), ink("Press"), ink("请")
    np.testing.assert_array_equal(mixed[:, : latin.shape[1]], latin)
    assert mixed.sum() == latin.sum() + chinese.sum()


def test_the_rig_files_font_comes_first_and_the_default_fills_its_gaps(system_fonts):
    assert len(ink("请", system_fonts / "TC.ttf")) == pytest.approx(0.8 * 22, abs=1)
    np.testing.assert_array_equal(ink("Go", system_fonts / "TC.ttf"), ink("Go"))
    with pytest.raises(InputError, match="not a TrueType"):
        load_font(system_fonts / "damaged.ttf")


@pytest.mark.parametrize(
    ("message", "words"),
    [("Choose ไทย", r"No font on the rig has 'ไ' \(U\+0E44\)"), ("שלום 请", "No one font")],
)
def test_what_no_font_draws_is_refused(message, words):
    with pytest.raises(InputError, match=words):
        ink(message)


def test_hebrew_runs_from_the_right_on_every_line():
    # Lamed is the one letter that rises above the rest.
    assert np.flatnonzero(ink("לםםםם")[0]).min() > 0.7 * ink("לםםםם").shape[1]
    # The second line starts with a Latin word, which belongs on the right. Only it has tails.
    page = ink("ם" * 52 + " " + "j" * 20 + " " + "ם" * 12)
    assert np.flatnonzero(page[-2]).min() > page.shape[1] / 2


def test_arabic_letters_join():
    assert ink("ببب").any(axis=0).all()


@pytest.mark.parametrize("message", ["בחרו", "Choose مرحبا", "कि"])
def test_without_fribidi_such_text_is_refused_and_plain_text_is_not(message, monkeypatch):
    monkeypatch.setattr(text.features, "check_feature", lambda _: False)
    with pytest.raises(InputError, match="libfribidi0"):
        ink(message)
    np.testing.assert_array_equal(ink("Gru\u0308ße"), ink("Grüße"))


@settings(max_examples=30)
@given(st.text("aW ,\n字。", max_size=300))
def test_text_stays_within_its_page_and_the_page_within_the_screen(message):
    page = typeset(message.replace("\n\n", ""), load_font(None), 1366, 1400)
    assert page.shape <= (1400, 1366)
    assert not page[:, [0, -1]].any()
    assert not page[[0, -1]].any()


def test_long_text_shrinks_and_too_long_is_refused():
    for message in ("word " * 400, "字" * 500):
        height, width = typeset(message, load_font(None), *SCREEN).shape
        assert height <= 768
        assert width <= 1366
    with pytest.raises(InputError, match="does not fit"):
        ink("line\n" * 200)
