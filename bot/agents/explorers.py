"""Sends explorers out side by side, and then the consolidator. One that fails leaves its sections factual."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool

from bot.agents.explorer import Explorer
from bot.agents.explorer_plan import Territory, territories
from bot.agents.loop import Run
from bot.domain.conversation import Cost
from bot.domain.limits import Limits
from bot.domain.ports import Model
from bot.knowledge.architecture.components import Component
from bot.knowledge.architecture.notes import Overview
from bot.knowledge.architecture.summary import Summary
from bot.reports.templating import spend

SIDE_BY_SIDE = 4
MOST_EXPLORERS = 12
"""In one run, so that its cost has a bound. The next run goes on with the rest."""


@dataclass
class Expedition:
    summary: Summary
    model: Model
    limits: Limits
    progress: Callable[[str], None]
    cost: Cost = field(default_factory=Cost)
    conversations: int = 0
    explored: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def explore_all(self) -> None:
        """A lone explorer writes the overview too."""
        planned = territories(self.summary.unexplored, self.summary.codebase)
        self._send(planned[:MOST_EXPLORERS], consolidates=len(planned) == 1)
        if len(planned) != 1 and self.summary.lacks_overview and (self.explored or not planned):
            self._send([Territory()], consolidates=True)

    def explore(self, components: Sequence[Component]) -> None:
        """In one conversation, as many of them as fit."""
        self._send(territories(components, self.summary.codebase)[:1], consolidates=False)

    def _send(self, planned: Sequence[Territory], *, consolidates: bool) -> None:
        def go(territory: Territory) -> tuple[Territory, Explorer, Run]:
            explorer = Explorer(self.summary, territory, consolidates=consolidates)
            self.progress(f"{_name(territory)}: started")
            return territory, explorer, explorer.run(self.model, self.limits)

        with ThreadPool(SIDE_BY_SIDE) as pool:  # Unlike an executor's, its threads do not hold up Ctrl-C.
            for finished in pool.imap_unordered(go, planned):
                self._receive(*finished)

    def _receive(self, territory: Territory, explorer: Explorer, run: Run) -> None:
        self.cost += run.cost
        self.conversations += 1
        for component in (each for each in territory.components if each.name in explorer.described):
            self.summary.add_notes(component, explorer.notes[component.name])
            self.explored.append(component.name)
        if isinstance(run.conclusion, Overview):
            self.summary.add_overview(run.conclusion)
        if run.ending != "concluded":
            self.problems.append(f"{_name(territory)}: {run.note}")
        self.progress(f"{_name(territory)}: {'done' if run.ending == 'concluded' else 'failed'}; {spend(run.cost)}")


def _name(territory: Territory) -> str:
    names = ", ".join(component.name for component in territory.components)
    return f"explorer of {names}" if names else "consolidator"
