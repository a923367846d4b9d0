"""Python runs this at its start, because slipway's supervisor has put it on PYTHONPATH.

It starts the hook, and then makes way for the sitecustomize that Python would have run without it.
Any Python may read this file, so it keeps to what 2.7 can parse.
"""

import os
import sys

folder = os.path.dirname(os.path.abspath(__file__))

try:
    if sys.hexversion >= 0x03060000:
        __import__("slipway_hook").start(folder)
except Exception:
    pass

entries = os.environ.get("PYTHONPATH", "").split(os.pathsep)
# The final "/." says that there was no PYTHONPATH. `PYTHONPATH=$PYTHONPATH:lib` would then have had
# an empty entry, which stands for the working folder, and scripts rely on that without knowing.
stands_for_empty = len(entries) > 1 and os.path.join(folder, ".") in entries
if folder in sys.path and stands_for_empty and os.path.exists(os.curdir):
    sys.path[sys.path.index(folder)] = os.path.abspath(os.curdir)
sys.path[:] = [entry for entry in sys.path if os.path.normpath(entry) != folder]

# Python 2 would empty a module that nothing refers to. If there is no other of this name, the
# import fails just as Python expects it to.
this_module = sys.modules.pop(__name__)
__import__(__name__)
