"""Turns a model file into a config of its layers."""
