"""What a person must still do and know, for a README, a pull request or a script."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from bot.deployment.bench import secrets_of
from bot.deployment.draft import Draft, Order
from bot.diagnosis.redaction import Redactor
from bot.domain.values import Json
from bot.reports.templating import render


def handover(
    draft: Draft,
    files: Mapping[str, str],
    redactor: Redactor,
    supply: Sequence[str] = (),
    settled: Collection[int] = (),
) -> Json:
    """`files` are as they now stand. An agent adds `supply`, and numbers the notes that it has `settled`."""
    notes: Json = {"supply": [], "left_out": [], "assumed": []}
    subjects: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for note in (note for number, note in enumerate(draft.notes, 1) if number not in settled):
        subjects[note.kind, note.text].append(note.subject)
    for (kind, text), names in subjects.items():
        notes[kind].append({"subject": ", ".join(names), "text": redactor.text(text)})
    notes["supply"] += ({"subject": "From the code", "text": redactor.text(text)} for text in supply)
    return {"secrets": secrets_of(files), "images": draft.builds, **notes}


def as_markdown(facts: Json, order: Order) -> str:
    return render("reports/deployment.md", order=order, **facts)
