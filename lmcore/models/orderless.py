"""What the models share that do not read tokens in order, and so cannot predict the next one."""

from typing import Any, NoReturn

from lmcore.errors import LmError


class Orderless:
    def refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise LmError("this model does not read a text in order")

    predict = advance = branch = score = window_start = refuse
