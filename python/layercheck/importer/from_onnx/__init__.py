"""The ONNX importer: `reading` makes a plain graph of a model, and `layers` finds the layers in that graph."""
