"""Times recall in a running bot, and sizes the agent's opening message, as kb/ grows.

    python -m lab.kb_benchmark [POSTMORTEMS...]

It needs no cluster: the incident is the demo's. kb/ holds its post-mortem among made-up variations, of which half
belong to the same application.
"""

import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from statistics import median
from string import ascii_lowercase
from tempfile import TemporaryDirectory

from bot.adapters.git import git
from bot.adapters.recording import Recording
from bot.cli.demo import RECORDING, Replay, Story
from bot.domain.conversation import Reply, Request
from bot.domain.errors import PermanentError
from bot.knowledge.advice import Adviser
from bot.knowledge.postmortems import Postmortem, front_matter, prose_of
from bot.knowledge.recall import Recall
from bot.phases import repair
from bot.phases.operator import Operator

RUNS = 15
APPLICATIONS = 50
FAULTS = 2000


class Listener:
    """A model that only notes how much it was sent."""

    characters = 0

    def reply(self, request: Request) -> Reply:
        self.characters = len(request.system + json.dumps([request.tools, request.messages]))
        raise PermanentError("it only listens")


def postmortems(story: Story, size: int) -> Iterator[tuple[str, str]]:
    yield story.postmortem_path, story.postmortem
    facts = Postmortem.parse(story.postmortem.encode(), story.postmortem_path).facts
    for number in range(1, size):
        host = "".join(ascii_lowercase[number // 2 % FAULTS // 26**place % 26] for place in range(3)) + "dis"
        opened = facts.opened - timedelta(hours=number)
        page = front_matter(facts.but(opened=opened)) + prose_of(story.postmortem)
        varied = Postmortem.parse(page.replace("reddis", host).encode(), "").facts.sealed()
        application = "shop" if number % 2 else f"shop-{number // 2 % APPLICATIONS}"
        path = f"kb/apps/{application}/incidents/{opened.date()}-cart-{opened:%H%M%S}.md"
        yield path, front_matter(varied) + prose_of(page).replace("reddis", host)


def timed(work: Callable[[], object]) -> dict[str, float]:
    walls, cpus = [], []
    for _ in range(RUNS):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        walls.append(time.perf_counter() - wall)
        cpus.append(time.process_time() - cpu)
    return {"median_ms": round(median(walls) * 1000, 1), "cpu_ms": round(median(cpus) * 1000, 1)}


def measure(recording: Recording, story: Story, size: int, folder: Path) -> dict[str, object]:
    replay, model = Replay(recording, folder), Listener()
    operator, key = Operator(replace(replay.services, model=model)), recording.broken.application.key
    home = operator.home(recording.broken.application)
    for path, text in postmortems(story, size):
        (replay.checkout / path).parent.mkdir(parents=True, exist_ok=True)
        (replay.checkout / path).write_text(text)
    git(replay.checkout, "add", "kb")
    git(replay.checkout, "commit", "--quiet", "--no-gpg-sign", "--message", "Fill kb/")
    home.refresh(max_age=0)
    started = time.process_time()
    lessons = home.shelf(key).lessons
    loading = time.process_time() - started
    replay.cluster.frame = recording.broken
    for step in (repair.open_incident, repair.try_agent):
        turn = operator.observe(key, asked=True)
        assert turn is not None
        step(turn)
    assert turn is not None
    with turn.case() as case:
        rendering = case.sources.render(case.sources.heads)

        def recall() -> None:
            (found,) = Recall(home.shelf(key).lessons, case, rendering).remedies([])
            assert found.lesson.source.path == story.postmortem_path

        return {
            "postmortems": len(lessons.postmortems),
            "lessons": len(lessons.all),
            "first_load_cpu_s": round(loading, 2),
            "recall": timed(recall),
            "briefing": timed(lambda: Adviser(home.shelf(key), case).briefing()),
            "opening_characters": model.characters,
        }


def main(sizes: list[int]) -> None:
    recording = Recording.model_validate_json(RECORDING.read_bytes())
    with TemporaryDirectory(prefix="sdo-benchmark-") as scratch:
        story = Replay(recording, Path(scratch, "demo")).run()
        for size in sizes:
            print(json.dumps(measure(recording, story, size, Path(scratch, str(size)))), flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [100, 10_000])
