"""Frames in, committed segments out."""
