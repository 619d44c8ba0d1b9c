"""Finds layercheck's layers in a graph."""
