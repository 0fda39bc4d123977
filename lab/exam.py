"""Puts right and wrong fixes before `sdo judge`, or deploys them to prove the table itself."""

import itertools
import json
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from multiprocessing.pool import ThreadPool
from typing import Any

import httpx2

from lab import gitea, sites
from lab.cluster import Lab
from lab.exam_results import Answer, Answers, Expected
from lab.exam_shop import BrokenShop, push_images
from lab.fixes import QUESTIONS
from lab.processes import LabError
from lab.sdo import Sdo

Outcome = dict[str, Any]  # The verdict of an Answer, with its results or its trouble.
_TROUBLES = (LabError, httpx2.HTTPError)


@dataclass(frozen=True)
class Exam:
    lab: Lab
    answers: Answers

    def judge(self, fixes: Sequence[str], jobs: int) -> None:
        self.lab.install_pool()
        self._run(fixes, jobs, self._judged)

    def prove(self, fixes: Sequence[str], jobs: int) -> None:
        self._run(fixes, jobs, _proved)

    def _run(self, fixes: Sequence[str], jobs: int, attempt: Callable[[BrokenShop, str], Outcome]) -> None:
        left = (fix.split("/") for fix in fixes if not self.answers.is_settled(fix))
        shares = [(name, [fix for _, fix in group], attempt) for name, group in itertools.groupby(left, lambda p: p[0])]
        with self.lab.network(), ThreadPool(jobs) as pool:
            push_images()
            pool.starmap(self._ask, shares, chunksize=1)

    def _ask(self, name: str, fixes: Sequence[str], attempt: Callable[[BrokenShop, str], Outcome]) -> None:
        """All the fixes for one fault share a shop."""
        question, left, shop = QUESTIONS[name], list(fixes), None

        def note(outcome: Outcome, seconds: float = 0) -> None:
            fix = left.pop(0)
            expected: Expected = "right" if fix in question.right else "wrong"
            self.answers.add(Answer(f"{name}/{fix}", expected, seconds=round(seconds), **outcome))

        try:
            shop = BrokenShop(self.lab, question)
            shop.break_it()
            while left:
                start = time.monotonic()
                outcome = attempt(shop, left[0])
                note(outcome, time.monotonic() - start)
        except _TROUBLES as error:
            while left:
                note({"verdict": "void", "trouble": str(error)})
        if shop:
            shop.remove()

    def _judged(self, shop: BrokenShop, fix: str) -> Outcome:
        number = shop.open_pull(fix)
        sdo = Sdo(self.lab, **sites.gitea_settings(self.lab), **_model_settings())
        done = sdo.run("judge", str(number), f"--repository={gitea.OWNER}/{shop.name}", "--json")
        shop.close_pull(number)
        if not done.stdout:
            return {"verdict": "void", "trouble": f"sdo judge ended with {done.returncode}: {done.stderr[-2000:]}"}
        printed = json.loads(done.stdout)
        return {"verdict": printed["verdict"], "results": printed["results"]}


def _proved(shop: BrokenShop, fix: str) -> Outcome:
    try:
        shop.prove(fix)
    except LabError as error:
        return {"verdict": "unproved", "trouble": str(error)}
    return {"verdict": "proved"}


def _model_settings() -> dict[str, str]:
    """Only a server on the lab's network can be reached, so a key alone is not passed on."""
    if url := os.environ.get("ANTHROPIC_BASE_URL"):
        return {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": os.environ.get("ANTHROPIC_API_KEY", "none")}
    return {}
