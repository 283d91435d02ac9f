"""Fit a model, fetch stimuli and score patches: python stimuli.py [HOST:PORT]"""

import sys

import natstim
from natstim.stimuli.request import Request

with natstim.StimgenClient(sys.argv[1] if sys.argv[1:] else None) as client:
    print("Corpora:", [corpus.name for corpus in client.corpora()])

    fit = client.fit("ica", 5, progress=lambda stage, share: print(f"{stage}: {share:.0%}"))
    print(f"ica gains {fit.bits_over_gaussian:.3f} bits per component over a Gaussian")

    stimulus = client.generate(model="ica", patch_size=5, seed=1)
    print(f"Texture {stimulus.natural} of {stimulus.textures.shape} is natural")
    print("Pixel hash:", stimulus.pixel_hash)

    requests = [Request("ica", 5, seed, manipulations=("binary",)) for seed in range(200)]
    on_the_left = sum(each.natural == 0 for each in client.generate_many(requests))
    print(f"The natural texture is on the left in {on_the_left} of {len(requests)} stimuli")

    patches = natstim.Corpus.builtin().patches(size=5, count=64, seed=0)
    shuffled = client.shuffle("ica", patches, seed=1)
    before, after = (client.score("ica", each).sum() for each in (patches, shuffled))
    print(f"Log density before and after the shuffle: {before:.3f} and {after:.3f} nats")
