"""A model that natstim knows only by its samples."""

from typing import ClassVar

from numpy.typing import ArrayLike

from natstim.common.arrays import Array, Seed, random_generator
from natstim.errors import InputError
from natstim.models.base import Model
from natstim.models.coordinates import check_patches


class Samples(Model):
    """Patches that were drawn from a model elsewhere. `natstim.import_samples` makes one."""

    imported: ClassVar[bool] = True
    exact_shuffle = shuffles_each_alone = True

    patches: Array
    """(count, size, size): log luminance in single precision, each patch of mean 0."""

    @classmethod
    def can_make_stimuli(cls) -> bool:
        return True

    def sample(self, count: int, seed: Seed = 0) -> Array:
        """(count, size, size): some of the samples, none twice."""
        if not 0 < count <= len(self.patches):
            raise InputError(
                f"{self.name} has {len(self.patches):,} samples, so it cannot give {count:,}."
            )
        chosen = random_generator(seed).choice(len(self.patches), count, replace=False)
        return self.patches.take(chosen, axis=0).astype(float)

    def shuffle(self, patches: ArrayLike, seed: Seed = 0) -> Array:
        """As many samples as there are patches. Nothing else about them is matched."""
        return self.shuffles(patches, 1, seed)[0]

    def shuffles(self, patches: ArrayLike, count: int, seed: Seed = 0) -> list[Array]:
        shape = check_patches(patches, self.patch_size).shape
        return list(self.sample(count * shape[0], seed).reshape(count, *shape))
