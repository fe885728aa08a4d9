"""What to say of a result that rests on undecided rules."""

from collections import defaultdict
from collections.abc import Collection, Mapping

from .._expression import listed
from .._rule import Rule


class UndecidedWarning(UserWarning):
    """A result rests on rules that the data does not decide."""


def describe_doubts(rules: Mapping[str, Rule], undecided: list[str], held: Collection[str]) -> str:
    """Name the undecided rules, and the variables downstream of them."""
    targets = defaultdict(list)
    for target, rule in rules.items():
        for name, _ in rule.regulators:
            targets[name].append(target)
    reached, seen = list(undecided), {*undecided, *held}
    for name in reached:
        reached += (new := [target for target in dict.fromkeys(targets[name]) if target not in seen])
        seen.update(new)
    text = f"This rests on the undecided rule{'s' * (len(undecided) > 1)} of {listed(undecided)}"
    downstream = reached[len(undecided) :]
    return f"{text}, and so do the values of {listed(downstream)}." if downstream else f"{text}."
