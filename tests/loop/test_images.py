"""The agents ask the registry, and go on where an undo takes back a decision."""

import pytest

from bot.domain.candidates import Candidate
from bot.domain.code import ImageFacts
from bot.domain.errors import TemporaryError
from bot.domain.resources import FieldChange, ResourceId
from tests.loop.world import CART
from tests.scripted_model import calls, edit, escalate, propose

SHOP = "localhost:5000/shop"
CART_TAG = "shop:{}\n          args: [-m, shop.cart]"
RELEASE = (CART, CART_TAG.format("1.0.0"), CART_TAG.format("2.1.0-arm64"))
RIGHT_BUILD = edit(CART, CART_TAG.format("1.0.0"), CART_TAG.format("2.1.0"))


class Registry:
    def __init__(self):
        self.asked, self.trouble = [], None

    def describe(self, name, version):
        self.asked.append(name)
        if self.trouble:
            raise self.trouble
        platform = "linux/arm64" if "arm" in version else "linux/amd64"
        return ImageFacts("sha256:01", platforms=(platform,)) if version in self.tags(name) else None

    def tags(self, name):
        return [*(f"0.{minor}.7" for minor in range(500)), "1.0.0", "2.1.0", "2.1.0-arm64"]


@pytest.fixture
def registry(world, model):
    world.restart(registry=(registry := Registry()))
    world.commit("Release the cart, and keep carts for an hour", RELEASE, (CART, '"900"', '"3600"'))
    world.show("broken", log="exec /usr/bin/python3: exec format error")
    return registry


def test_both_agents_are_told_what_the_registry_holds(world, model, registry):
    model.script = [calls(RIGHT_BUILD, propose())]
    world.reconcile()
    assert f"{SHOP}:2.1.0-arm64 exists, for linux/arm64. Other tags, most alike first: 2.1.0, " in model.briefs[0]
    assert model.briefs[0].count(".7, ") < 12
    assert f"{SHOP}:2.1.0 exists, for linux/amd64." in model.roles["judge"].briefs[0]


def test_the_model_cannot_choose_whom_sdo_calls(world, model, registry):
    asks = [("find_image", {"image": image}) for image in (f"{SHOP}:3.0.0", "elsewhere.example/shop:1")]
    model.script = [calls(*asks), calls(escalate())]
    world.reconcile()
    assert f"{SHOP}:3.0.0 does not exist." in model.results[0]
    assert "only about the application's own images" in model.results[1]
    assert "elsewhere.example/shop" not in registry.asked


def test_a_registry_that_is_down_does_not_stop_the_repair(world, model, registry):
    registry.trouble = TemporaryError("cannot reach the registry")
    model.script = [calls(RIGHT_BUILD, propose())]
    world.reconcile()
    assert f"+ image: {SHOP}:2.1.0" in world.diff(world.threads[0])


@pytest.mark.parametrize(
    ("undone", "is_doubtful"),
    [
        ([("image", "shop:2.0", "shop:1.9")], True),
        ([("image", "shop:1.O", "shop:1.0")], False),
        ([("affinity", {"podAntiAffinity": {}}, None)], True),
        ([("[ADRESS]", {"name": "ADRESS"}, None), ("[ADDRESS]", None, {"name": "ADDRESS"})], False),
        ([("value", "reddis", "redis")], False),
    ],
)
def test_an_undo_of_a_later_version_or_a_whole_block_is_worth_a_second_look(undone, is_doubtful):
    cart = ResourceId("apps", "Deployment", "shop", "cart")
    changes = tuple(FieldChange(resource=cart, path=(field,), old=old, new=new) for field, old, new in undone)
    assert Candidate(title="", cause="", fix="", mitigation=True, changes=changes).is_doubtful(()) is is_doubtful
