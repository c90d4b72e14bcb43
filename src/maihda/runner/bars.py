"""The listener that draws progress bars in a terminal."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext

from maihda.runner.watching import Listener, Progress, current_listener, ignore, watch

PATIENCE = 1.0  # seconds before a bar appears, so that short stages do not flicker


def show_progress() -> AbstractContextManager[None]:
    """Within this context, long work shows bars on standard error, if that is a terminal and nobody else listens."""
    is_wanted = current_listener.get() is ignore and sys.stderr and sys.stderr.isatty()
    return watch(_bars()) if is_wanted else nullcontext()


def _bars() -> Listener:
    from rich import progress as parts
    from rich.console import Console, RenderableType

    class Patient(parts.Progress):
        def get_renderables(self) -> Iterable[RenderableType]:
            yield self.make_tasks_table(task for task in self.tasks if (task.elapsed or 0) > PATIENCE)

        def refresh(self) -> None:
            """Redrawing is left to the display's own thread, or each of many short stages would pay for it."""

    label = parts.TextColumn("{task.description}", markup=False)
    columns = label, parts.BarColumn(), parts.TaskProgressColumn(), parts.TimeElapsedColumn()
    bars = Patient(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False, refresh_per_second=5)
    tasks: dict[Progress, parts.TaskID] = {}

    def draw(stage: Progress) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage.label, total=stage.total)
            bars.start()
        bars.update(tasks[stage], completed=stage.done)
        if stage.is_over:
            bars.remove_task(tasks.pop(stage))
        if not tasks:
            bars.stop()

    return draw
