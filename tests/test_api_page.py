import inspect
from pathlib import Path

import segflow as sf


def signature(name, item):
    parameters = [
        p.replace(annotation=p.empty) for p in inspect.signature(item).parameters.values() if p.name != "self"
    ]
    return f"`{name}{inspect.Signature(parameters)}`"


def test_the_reference_has_every_public_name_with_its_current_signature():
    page = (Path(__file__).parents[1] / "docs" / "api.md").read_text(encoding="utf-8")
    functions = {
        f"{prefix}.{name}": item
        for prefix, module in (("sf", sf), ("sf.models", sf.models))
        for name in module.__all__
        if inspect.isfunction(item := getattr(module, name)) or name in ("Personas", "SolverOptions")
    }
    assert [name for name in sf.__all__ if name not in page] == []
    assert [text for name, item in functions.items() if (text := signature(name, item)) not in page] == []
