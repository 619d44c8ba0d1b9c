"""Writes layers as the tests of a config, and their data as files."""
