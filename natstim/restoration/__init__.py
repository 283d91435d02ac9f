"""Denoising with a model as the prior."""
