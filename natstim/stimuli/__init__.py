"""Textures of natural patches, and textures that a model cannot tell from them."""
