"""Tools that read kb/."""

from itertools import islice

from bot.agents.tools import ToolError
from bot.diagnosis.case import Case
from bot.knowledge.advice import Adviser
from bot.knowledge.shelf import Shelf

HITS = 5


class KbTools:
    def __init__(self, shelf: Shelf, case: Case) -> None:
        self._adviser = Adviser(shelf, case)

    def search_kb(self, words: str) -> str:
        """Earlier incidents and people's notes in kb/ that hold these words, best first."""
        hits = islice(self._adviser.search(words), HITS)
        return "\n".join(map(self._adviser.describe, hits)) or "kb/ holds nothing like that."

    def read_kb(self, path: str) -> str:
        """A whole page of kb/, the reviewed knowledge about this deployment."""
        text = self._adviser.page(path)
        if text is None:
            raise ToolError(f"There is no page {path}. `search_kb` finds pages.")
        return text
