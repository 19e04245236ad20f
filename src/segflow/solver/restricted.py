"""Guard a model that holds only part of a problem against being edited and solved as if it were the whole."""

import hashlib
from typing import Any

from segflow.errors import InputError
from segflow.solver.compile import CompiledModel, compile_model

# The mark is an attribute of the model, so that a clone has it too.
_MARK = "_segflow_restricted_to"


def mark_restricted(model: Any) -> None:
    """Record what the model is now. Its optimum is that of the whole problem only as long as it stays so."""
    setattr(model, _MARK, _fingerprint(compile_model(model)))


def check_not_edited(model: Any, compiled: CompiledModel) -> None:
    """Refuse a restricted model that has been changed."""
    if hasattr(model, _MARK) and getattr(model, _MARK) != _fingerprint(compiled):
        raise InputError(
            "This model holds only the arcs that column generation needed. After a change, the best plan may "
            "use others, so its optimum would not be the problem's. Change the result.model of sf.emd or sf.transport, "
            "which has every arc, or call the function again with the new input."
        )


def _fingerprint(compiled: CompiledModel) -> str:
    program, matrix = compiled.program, compiled.program.matrix
    digest = hashlib.sha256()
    for array in (program.cost, program.row_lower, program.row_upper, program.lower, program.upper, compiled.integer):
        digest.update(array.tobytes())
    for array in (matrix.indptr, matrix.indices, matrix.data):
        digest.update(array.tobytes())
    return digest.hexdigest()
