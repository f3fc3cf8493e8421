"""Reads what a caller passes as X: arrays of any library, frames, files and chunks."""
