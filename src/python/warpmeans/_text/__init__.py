"""Compares the names of columns, and words numbers and lists for people."""
