"""Every claim about the models of the cortex, against its control, as `natstim explore` tests it.

Name data sets or models to measure only those. Fits are kept in natstim's cache.
"""

import sys

import natstim
from benchmarks.common import datasets, print_table
from natstim.cli.commands.explore import COUNT, MRF_SIZE, PATCH_SIZE
from natstim.cortex.comparison import Comparison
from natstim.cortex.findings import findings
from natstim.cortex.findings.finding import PAGE_COLUMNS, page_rows

MODELS = ("ica", "isa", "tica", "coherence", "bubbles", "sparse", "two-layer", "v2", "mrf")
DATA_SETS = ("vanhateren", "hyvarinen")


def compared(name, corpus):
    size = MRF_SIZE if name == "mrf" else PATCH_SIZE
    comparison = Comparison.of_new_model(name, corpus, size, COUNT)
    assert comparison.study.model.converged, name
    assert comparison.control.model.converged, name
    return comparison


def model_findings(name, corpus):
    return findings(compared(name, corpus))


def main(chosen):
    names = [name for name in MODELS if name in chosen] or MODELS
    for data_set in [name for name in DATA_SETS if name in chosen] or DATA_SETS:
        corpus = natstim.Corpus(datasets() / data_set)
        print_table(
            ("Images", "Model", *PAGE_COLUMNS),
            (
                (data_set, f"`{name}`", *row)
                for name in names
                for row in page_rows(model_findings(name, corpus))
            ),
        )


if __name__ == "__main__":
    main(sys.argv[1:])
