from functools import reduce

from lmcore.inspection.edits import smoothings  # noqa: F401
from lmcore.models.tap import OFF


def apply(model, edits):
    return reduce(lambda so_far, edit: edit.applied_to(*so_far), edits, (model, OFF))
