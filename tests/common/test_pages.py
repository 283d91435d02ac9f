import re

import pytest

from natstim.common.pages import Page, drawing, render
from natstim.errors import StateError

MARKUP = '"><b>x</b>'


def line(title=""):
    with drawing(2, 2) as figure:
        axes = figure.subplots()
        axes.semilogx([1, 10, 100], [1, 2, 3])
        axes.set_title(title)
    return figure


def test_text_stays_text_and_nothing_is_loaded():
    page = Page(MARKUP)
    for add in (page.heading, page.text, page.note):
        add(MARKUP)
    page.table([MARKUP], [[MARKUP]], MARKUP)
    page.figure(line(), MARKUP, MARKUP)
    html = page.html()
    assert "<b>" not in html
    assert html.count("&lt;b&gt;x") == 10
    assert re.findall(r'(?:src|href)="(\w*)', html) == ["data"]


def test_labels_are_not_mathtext_even_on_a_logarithmic_axis():
    labels = re.findall(">([^<]*)</text>", render(line(r"$\frac$"), "svg").decode())
    assert {r"$\frac$", "1", "10", "100"} <= set(labels)


def test_figure_files_stay_in_their_folder_and_are_not_replaced(tmp_path):
    page = Page("Title")
    page.figure(line(), "Caption", "../../=Up")
    page.save_figures(tmp_path, "pdf")
    assert (tmp_path / "01-up.pdf").read_bytes().startswith(b"%PDF")
    with pytest.raises(StateError, match="exists"):
        page.save_figures(tmp_path, "pdf")


def test_any_script_is_text_in_a_page_and_takes_an_installed_font_in_a_pdf():
    assert ">山田</text>" in render(line("山田"), "svg").decode()
    # matplotlib's usual font lacks this letter, and another that comes with it has it.
    assert b"LastResort" not in render(line("a\U0001d49c"), "pdf")
    # No font has this one, so it is drawn as a box.
    assert b"LastResort" in render(line("a\U0003fffd"), "pdf")
