import pytest

from lab import deploy, gitops
from tests.scripted_model import ScriptedModel, calls

pytestmark = pytest.mark.lab
ORDER = [
    {"http": "POST frontend/cart", "send": {"customer": "$run", "sku": "teapot"}},
    {"http": "POST frontend/checkout", "send": {"customer": "$run"}, "expect": {"contains": ["total_cents"]}},
]


def test_the_shop_goes_from_its_source_to_healthy_in_argo_cd(pooled_lab, inside):
    submission = {"changes": [], "supply": [], "checks": [{"name": "A customer can order", "steps": ORDER}]}
    with ScriptedModel() as model:
        model.roles["deployer"].script = [calls(("submit", submission))]
        report = deploy.from_source(pooled_lab, "shop", "--no-summary", model_url=model.url)
    assert (report["attempts"], report["works"]) == (1, True), report
    # Its Compose file turns off Redis's protected mode, which is for a person to confirm.
    assert [result["check"] for result in report["results"] if result["outcome"] != "passed"] == ["Safeguards"]
    gitops.delete_application(pooled_lab, report["application"], wait=False)
