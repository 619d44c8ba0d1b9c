#!/usr/bin/env python3
"""Starts the importer of the checkout or install that this file lies in."""

import runpy
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))
runpy.run_module("layercheck.importer", run_name="__main__")
