"""What the repair agent is told of the policies. The judge does not rely on its having listened."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from bot.domain.applications import AppKey
from bot.domain.resources import Rendering
from bot.policy.differences import Change
from bot.policy.objections import objections
from bot.policy.policies import Policies
from bot.policy.rules import RulesFile, rules_for


@dataclass(frozen=True)
class Guidance:
    policies: Policies
    key: AppKey
    change_to: Callable[[Rendering], Change]

    def notes(self) -> list[str]:
        """Only where this repository departs from the defaults, which the system prompt covers."""
        file, paths = self.policies.file("rules.yaml", RulesFile).value, self.policies.paths_of(self.key)
        rules = {rule.text.name: rule for rule in rules_for(self.policies, self.key)[0]}
        lists = {
            "Edit only": paths.edit if paths.edit != ("*",) else (),
            "Never edit": paths.never_edit,
            "Images may also come from": file.registries,
        }
        return [
            *(f"{name}: {rule.text.reason}" for name, rule in rules.items() if rule.own),
            *(f"The default `{off.rule}` is off: {off.reason}" for off in file.turn_off if off.rule not in rules),
            *(f"{words} {', '.join(items)}" for words, items in lists.items() if items),
        ]

    def objections(self, after: Rendering) -> list[str]:
        return list(map(str, objections(*rules_for(self.policies, self.key), self.change_to(after))))

    def off_limits(self, paths: Sequence[str]) -> list[str]:
        return [reason for path in paths if (reason := self.policies.off_limits(self.key, path))]
