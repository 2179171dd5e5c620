"""Changing a model's statements."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bugs_cli.language.syntax import Loop, ModelText, Statement

Change = Callable[[Statement, tuple[Loop, ...]], Statement | None]


def edited(model: ModelText, change: Change) -> ModelText:
    """`change` sees each statement and loop with the loops around it, and drops it with None."""

    def block(body: Sequence[Statement], loops: tuple[Loop, ...]) -> Iterator[Statement]:
        for statement in body:
            new = change(statement, loops)
            if isinstance(new, Loop) and isinstance(statement, Loop):
                inside = tuple(block(statement.body, (*loops, statement)))
                new = new._replace(body=inside) if inside else None
            if new is not None:
                yield new

    body, data_block = (tuple(block(part, ())) for part in (model.body, model.data_block))
    return replace(model, body=body, data_block=data_block)
