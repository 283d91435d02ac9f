"""The stimgen service: corpus, model, size, manipulations and seeds give textures."""
