"""Every kind of measure by its name, and the query that takes one."""

from lmcore.errors import LmError
from lmplay.engine.query import Query
from lmplay.lessons import measuring, probing, tasks
from lmplay.lessons.claims import Value
from lmplay.lessons.measure import Kind, Measure
lazy from lmcore.inference.reader import Reader

_DECLARED = vars(measuring) | vars(probing) | vars(tasks)
KINDS = {name: one for name, one in _DECLARED.items() if isinstance(one, Kind)}


class TakeMeasure(Query[Value], frozen=True):
    measure: Measure

    def answer(self, reader: Reader) -> Value:
        measure = self.measure
        found = KINDS[measure.of].compute(reader.edited(measure.edits or ()), measure)
        if not isinstance(found, list):
            return float(found)
        if not found:
            raise LmError("{kind} needs a `text` with words in it", kind=measure.of)
        return [(float(x), float(y)) for x, y in found]
