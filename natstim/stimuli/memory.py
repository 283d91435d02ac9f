"""The models and recipes that a generator keeps at hand, within a limit on memory."""

import threading
from collections import OrderedDict

from natstim.models import Model
from natstim.stimuli.recipe import Recipe

MAX_LOADED_BYTES = 2**31
RECIPES_PER_MODEL = 8

ModelKey = tuple[str, int, str]
"""Name, patch size and corpus."""
RecipeKey = tuple[bool, tuple[str, ...], str]
"""Held out or not, manipulations, and reference."""


class Loaded:
    """A model in memory, with the recipes that were last prepared from it."""

    def __init__(self, model: Model | None) -> None:
        self.model = model
        self.recipes: OrderedDict[RecipeKey, Recipe] = OrderedDict()
        parameters = 0 if model is None else sum(a.nbytes for a in model.parameters().values())
        # Models keep inverses and the like, and each recipe two numbers a patch.
        self.nbytes = 3 * parameters + RECIPES_PER_MODEL * 2**20


class Memory:
    """The least recently used go first. Threads may share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._loaded: OrderedDict[ModelKey, Loaded] = OrderedDict()

    def recall(self, key: ModelKey) -> Loaded | None:
        with self._lock:
            if key in self._loaded:
                self._loaded.move_to_end(key)
            return self._loaded.get(key)

    def add_model(self, key: ModelKey, model: Model | None) -> Loaded:
        with self._lock:
            loaded = self._loaded.setdefault(key, Loaded(model))
            self._make_room()
        return loaded

    def add_recipe(self, loaded: Loaded, key: RecipeKey, recipe: Recipe) -> None:
        with self._lock:
            loaded.recipes[key] = recipe
            if len(loaded.recipes) > RECIPES_PER_MODEL:
                loaded.recipes.popitem(last=False)
            self._make_room()

    def forget(self, name: str, patch_size: int) -> None:
        """Drop a model that has changed, and the recipes that have it as their reference."""
        with self._lock:
            for key, loaded in list(self._loaded.items()):
                references = (reference for *_, reference in loaded.recipes)
                if key[1] == patch_size and name in (key[0], *references):
                    del self._loaded[key]

    def _make_room(self) -> None:
        while len(self._loaded) > 1 and self._nbytes() > MAX_LOADED_BYTES:
            self._loaded.popitem(last=False)

    def _nbytes(self) -> int:
        held = self._loaded.values()
        pools = {id(each.pool): each.pool for loaded in held for each in loaded.recipes.values()}
        return sum(each.nbytes for each in held) + sum(each.nbytes for each in pools.values())
