import re

from tests.support.processes import free_ports, natstim


def outcomes(done):
    return {
        part.strip(): word for word, part in re.findall(r"^([A-Z]{4})  (.{11})", done.stdout, re.M)
    }


def test_the_simulated_rig_passes(simulated_rig):
    done = natstim("check", f"--rig={simulated_rig}")
    passed = {part for part, word in outcomes(done).items() if word == "PASS"}
    assert passed >= {"stimgen", "display", "logger", "disk", "screen", "refresh", "pixel path"}
    assert passed >= {"framebuffer", "responses", "sound"}
    assert "The simulated rig passed." in done.stdout


def test_a_rig_that_is_not_there_fails_and_says_what_to_do():
    done = natstim("check", f"--rig=127.0.0.1:{free_ports()}", expect=1)
    assert outcomes(done) == dict.fromkeys(("stimgen", "display", "logger"), "FAIL")
    assert "natstim rig" in done.stdout
