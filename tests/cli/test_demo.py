import csv
import os

from tests.support.processes import natstim


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_with_no_screen_the_demo_says_so_simulates_and_keeps_its_results(tmp_path):
    no_screen = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    done = natstim("demo", cwd=tmp_path, env=no_screen)
    assert "no screen" in done.stderr
    assert "simulated observer" in done.stdout
    folder = tmp_path / "natstim-demo"
    rows = rows_of(folder / "trials.csv")
    assert (len(rows), {row["simulated"] for row in rows}) == (24, {"1"})
    for model in ("rnd", "gps", "l2", "lp"):
        right = sum(row["correct"] == "1" for row in rows if row["model"] == model)
        (line,) = (line for line in done.stdout.splitlines() if line.startswith(model))
        assert line.split()[1:3] == ["6", f"{100 * right / 6:.0f}"]
    assert "simulated" in (folder / "report.html").read_text("utf-8").lower()
    assert "--overwrite" in natstim("demo", "--simulate", "--out", folder, expect=1).stderr
    assert rows_of(folder / "trials.csv") == rows
