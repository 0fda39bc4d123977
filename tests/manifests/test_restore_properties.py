"""For any two edits to a manifest, undoing one leaves exactly the other."""

from copy import deepcopy
from dataclasses import dataclass, field
from itertools import count

from hypothesis import assume, given, settings
from hypothesis import strategies as st

from bot.manifests.diff import changes, holds
from bot.manifests.identity import by_identity
from bot.manifests.restore import restore
from bot.manifests.undo.plans import plans
from bot.manifests.yaml import load_all

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


@dataclass
class Item:
    """A key or a named list item, with a layout of its own that no edit disturbs."""

    name: str
    value: str = ""
    children: list["Item"] = field(default_factory=list)
    is_list: bool = False
    flow: bool = False
    above: str = ""
    beside: str = ""
    present: bool = True


@st.composite
def items(draw, numbers, depth, in_list=False):
    number = next(numbers)
    item = Item(f"k{number}", draw(st.sampled_from(["v{}", "'v{}'", '"é{}"', "{}", "&a{0} v{0}"])).format(number))
    item.above = draw(st.sampled_from(["", "", f"# above {number}."]))
    item.beside = draw(st.sampled_from(["", "", f"  # beside {number}."]))
    if depth and (in_list or draw(st.booleans())):
        item.is_list, item.flow = not in_list and depth > 1 and draw(st.booleans()), draw(st.booleans())
        item.children = [draw(items(numbers, depth - 1, item.is_list)) for _ in range(draw(st.integers(1, 3)))]
    return item


def trees():
    return st.builds(count).flatmap(lambda numbers: items(numbers, 3))


def fields_of(item, in_list):
    return [child for child in item.children if child.present] + ([Item("name", item.name)] if in_list else [])


def inline(item, in_list):
    if not item.children:
        return item.value
    if item.is_list:
        return "[" + ", ".join(inline(child, True) for child in fields_of(item, False)) + "]"
    return "{" + ", ".join(f"{child.name}: {inline(child, False)}" for child in fields_of(item, in_list)) + "}"


def block(item, in_list=False, first=False):
    lines = [item.above] if item.above and not first else []
    head = "-" if in_list else f"{item.name}:"
    if item.flow or not item.children:
        return [*lines, f"{head} {inline(item, in_list)}{item.beside}"]
    inner = [line for child in fields_of(item, in_list) for line in block(child, item.is_list, first=in_list)]
    if in_list:
        return [*lines, f"- {inner[0]}", *(f"  {line}" for line in inner[1:])]
    return [*lines, head, *(f"  {line}" for line in inner)]


def find(item, path):
    return find(item.children[path[0]], path[1:]) if path else item


def paths(item):
    for index, child in enumerate(item.children):
        yield (index,)
        yield from ((index, *path) for path in paths(child))


@st.composite
def revisions(draw):
    """The text with neither edit, with the wanted one, and with both."""
    numbers = count()
    root = Item("spec", children=[draw(items(numbers, 3)) for _ in range(2)])
    first, second = draw(st.permutations(list(paths(root))))[:2]
    assume(first != second[: len(first)] and second != first[: len(second)])
    edits = [(path, draw(st.sampled_from(["add", "remove", "change"]))) for path in (first, second)]
    newline = draw(st.sampled_from(["\n", "\r\n"]))

    def text(made):
        tree = deepcopy(root)
        for index, (path, action) in enumerate(edits):
            item = find(tree, path)
            if action == "change":
                assume(not item.children)
                item.value = f"new{index}" if index < made else item.value
            else:
                item.present = (action == "add") == (index < made)
        assume(all(fields_of(find(tree, path[:-1]), False) for path, _ in edits))
        return newline.join(["kind: A", *block(tree), ""])

    # Where one entry goes and its neighbour comes, no text says which of them stood first.
    assume(first[:-1] != second[:-1] or {action for _, action in edits} != {"add", "remove"})
    return text(0), text(1), text(2)


def rendered(text):
    return by_identity(load_all(text, "a.yaml"), "prod")


@seeded
@given(revisions())
def test_undoing_one_of_two_edits_leaves_the_other_byte_for_byte(texts):
    earlier, expected, current = texts
    wanted = changes(rendered(current), rendered(expected))
    undone = restore({"a.yaml": current}, {"a.yaml": earlier}, lambda f: rendered(f.get("a.yaml", current)), wanted)
    assert undone == {"a.yaml": expected}


@seeded
@given(trees(), trees())
def test_every_plan_spans_from_the_current_text_to_the_earlier_meaning(one, other):
    current, earlier = ("\n".join(["kind: A", "spec:", *(f"  {line}" for line in block(i))]) for i in (one, other))
    for plan in plans({"a.yaml": current}, {"a.yaml": earlier}):
        assert plan.overlay(set()) == {}
        undone = plan.overlay(set(plan.undos)).get("a.yaml", current)
        assert holds(rendered(undone), changes(rendered(current), rendered(earlier)))
