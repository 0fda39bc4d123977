"""Broken revisions that have been seen to fail, so that an incident's next candidate need not wait for it again."""

from collections import OrderedDict
from hashlib import sha256
from threading import Lock

from bot.rehearsal.baselines import Baseline
from bot.rehearsal.trials import Trial

KEPT = 200


class Recollection:
    """Losing it costs only time."""

    def __init__(self) -> None:
        self._baselines: OrderedDict[bytes, Baseline] = OrderedDict()
        self._lock = Lock()

    def baseline(self, trial: Trial) -> Baseline | None:
        with self._lock:
            return self._baselines.get(_key(trial))

    def keep(self, trial: Trial, baseline: Baseline) -> None:
        """A failure that did not show this time may show the next."""
        if baseline.shows_fault and not baseline.missed:
            with self._lock:
                self._baselines[_key(trial)] = baseline
                while len(self._baselines) > KEPT:
                    self._baselines.popitem(last=False)


def _key(trial: Trial) -> bytes:
    app, fingerprints = trial.production.app, sorted(symptom.fingerprint for symptom in trial.symptoms)
    facts = app.key, app.synced_at, fingerprints, trial.broken, trial.checks, trial.wishes
    return sha256(repr(facts).encode()).digest()
