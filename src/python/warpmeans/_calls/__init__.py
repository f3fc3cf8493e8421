"""Sets up a call of the extension: its parameters, points, ranks, device and threads."""
