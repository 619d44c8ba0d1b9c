"""The backends that ship with layercheck. See docs/frameworks.md."""
