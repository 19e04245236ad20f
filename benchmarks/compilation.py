"""Notice when Numba compiles a kernel or loads one from its cache, whichever kernel that is."""

from numba.core import event


class Compilations(event.Listener):
    """A count that rises whenever Numba's compiler is at work, in any thread."""

    def __init__(self) -> None:
        self.count = 0

    def record(self) -> None:
        self.count += 1

    def on_start(self, _event: event.Event) -> None:
        self.record()

    def on_end(self, _event: event.Event) -> None:
        """The start has been counted."""


COMPILATIONS = Compilations()
event.register("numba:compiler_lock", COMPILATIONS)
