"""One row of every_command.py, and the aims that it is judged by."""

import re
from collections.abc import Callable
from dataclasses import dataclass

# The most round trips in sequence, of which finding the cluster at GKE is the first.
READS = 3
CHANGES = 5
# A change to Google's resources waits for operations, and has no such aim.
NO_AIM = None


@dataclass
class Row:
    """A file's rows run in their order, several times, so together they leave things as they were.

    `line` is what follows `slipway`, or a route of the dashboard such as "GET api/board".
    """

    line: str
    aim: int | None = READS
    # Neither its requests nor its bytes may grow with the cluster.
    is_about_one_run: bool = False
    # Not measured. `before` may return values for the {names} in the line.
    before: Callable[[], dict | None] = lambda: None
    after: Callable[[], object] = lambda: None
    # It polls for the outcome after its last write, and those round trips are not counted.
    waits: bool = False
    expect: int = 0
    stdin: str | None = None
    # For a command that goes on: what it prints once it is ready, which ends the measurement.
    until: str = ""
    # The program, for xpk's own name.
    program: str = "slipway"
    # Shown in place of the line.
    label: str = ""
    # Why it cannot meet its aim safely. It is still marked as a miss.
    why_missed: str = ""
    # Why it reads more in a larger cluster, though it is about one run. It is marked too.
    why_it_grows: str = ""

    @property
    def name(self):
        return self.label or (self.line if self.program == "slipway" else f"xpk {self.line}")

    @property
    def is_a_route(self):
        return self.line.startswith(("GET ", "POST "))

    def is_of(self, command):
        return re.match(rf"{re.escape(command)}($|[ ?])", self.line) is not None
