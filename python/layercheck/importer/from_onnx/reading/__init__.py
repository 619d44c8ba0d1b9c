"""Reads a model into a graph of standard operators, with every shape and constant worked out."""
