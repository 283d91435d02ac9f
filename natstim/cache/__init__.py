"""Samples and fits that are slow to make, kept in a folder that processes share."""
