"""The fork server imports this once, and every process then shares what it has loaded."""

import gc
import signal
from importlib import import_module

from lmcore.runtime.memory import give_back_freed_memory
from lmplay.classroom.client import playground

signal.signal(signal.SIGHUP, signal.SIG_IGN)  # the server hears it, and closes all in order
gc.disable()
import_module("lmcore.training.worker")
import_module("lmcore.training.calibration")
import_module("lmcore.training.loop")
playground.warm_up()
# Each process copies any page that it writes to. Its collector would write to them all, and so
# would its new objects, had we collected first and left holes for them.
gc.freeze()
gc.enable()
give_back_freed_memory()
