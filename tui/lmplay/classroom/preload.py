"""The fork server imports this once, and every process then shares what it has loaded."""

import gc
from importlib import import_module

from lmplay.classroom import seat

gc.disable()
import_module("lmcore.training.worker")
import_module("lmcore.training.calibration")
import_module("lmcore.training.loop")
seat.warm_up()
gc.collect()
gc.freeze()  # or each process's collector would write to, and so copy, every page
gc.enable()
