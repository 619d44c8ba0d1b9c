"""Checks and times neural-network kernels. See docs/python.md."""
