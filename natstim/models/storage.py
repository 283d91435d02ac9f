"""From a model file back to the model."""

from os import PathLike
from pathlib import Path

from natstim.errors import InputError
from natstim.models.base import Model
from natstim.models.catalogue import model_class
from natstim.models.model_file import read_model_file
from natstim.models.samples import Samples


def load(path: str | PathLike[str]) -> Model:
    """Load a model that `Model.save` wrote.

    Parameters
    ----------
    path : str or path
        A .npz model file, from this or an earlier version of natstim.

    Returns
    -------
    Model
        With the same parameters, and so the same `digest`, as the one that was saved.

    Examples
    --------
    >>> natstim.fit("l2", natstim.Corpus.builtin(), patch_size=3, count=5000).save("l2.npz")
    >>> natstim.load("l2.npz")
    <l2 model of 3×3 patches>
    """
    path = Path(path)
    parameters, about = read_model_file(path)
    name = parameters["name"]
    kind = Samples if about.get("imported") else model_class(name)
    try:
        model = kind(**parameters, corpus_digest=str(about.get("corpus", "")))
    except TypeError as error:
        raise InputError(f"{path} does not hold the fields of the {name} model: {error}.") from None
    if model.digest != str(about.get("digest")):
        raise InputError(f"{path} was changed after it was saved: its digest does not match.")
    return model
