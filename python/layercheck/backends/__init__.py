"""The backends that ship with layercheck. See docs/libraries.md."""
