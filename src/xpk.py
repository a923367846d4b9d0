#!/usr/bin/env python3
"""For scripts that start xpk as `python3 DIR/xpk.py`: becomes the slipway beside this file."""

import os
import sys

folder = os.path.dirname(os.path.realpath(__file__))
os.execv(os.path.join(folder, "slipway"), ["xpk", *sys.argv[1:]])
