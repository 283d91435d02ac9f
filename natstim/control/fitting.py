"""Having stimgen fit all the models of a session, several at a time."""

from collections.abc import Mapping
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

from natstim.common.progress import Progress
from natstim.errors import StateError
from natstim.rpc.stimgen import StimgenClient
from natstim.stimuli.request import Request
from natstim.v1.stimgen_pb2 import FitInfo

FITS_AT_ONCE = 3


def fit_all(
    stimgen: StimgenClient, needs: Mapping[tuple[str, int], Request], progress: Progress
) -> dict[tuple[str, int], FitInfo]:
    """Fit each model and patch size in `needs`, for the corpus of the request beside it.

    An exception in `progress` cancels the fits that are under way.
    """
    shares = dict.fromkeys(needs, 0.0)
    abandoned = False

    def fit(key: tuple[str, int]) -> FitInfo:
        def note(stage: str, fraction: float) -> None:
            if abandoned:
                raise StateError("The fit is no longer wanted.")
            # Each stage of a fit counts from 0 again, and the bar must not run backwards.
            shares[key] = max(shares[key], 0.9 * fraction)

        info = stimgen.fit(*key, needs[key].corpus, note, needs[key].held_out)
        shares[key] = 1.0
        return info

    threads = ThreadPoolExecutor(FITS_AT_ONCE)
    try:
        fits = {key: threads.submit(fit, key) for key in needs}
        running = set(fits.values())
        while running:
            finished, running = wait(running, 0.1, FIRST_EXCEPTION)
            for each in finished:
                each.result()
            progress("Fitting models", sum(shares.values()) / len(shares))
        return {key: each.result() for key, each in fits.items()}
    finally:
        abandoned = True
        threads.shutdown(wait=False, cancel_futures=True)
