"""The paper whose paradigm and analysis these are."""

CITATION = (
    "Gerhard HE, Wichmann FA, Bethge M (2013). How sensitive is the human visual system to the "
    "local statistics of natural images? PLoS Computational Biology 9(1): e1002873"
)
