import pytest

from bot.diagnosis.suspects import Inquiry, implicated
from bot.domain.resources import ResourceId
from bot.domain.symptoms import Ailment, Symptom
from bot.manifests.diff import changes

WEB = ResourceId("apps", "Deployment", "shop", "web")


def deployment(labels, port):
    pod = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "web", "ports": [{"hostPort": port}]}]}}
    return {WEB: {"spec": {"selector": {"matchLabels": labels}, "template": pod}}}


@pytest.mark.parametrize(
    ("refusal", "field"),
    [
        ('spec.selector: Invalid value: {"matchLabels":{"team":"payments"}}: field is immutable', "spec.selector"),
        ("spec.template.spec.containers[0].ports[0].hostPort: Forbidden: not here", "spec.template.spec.containers"),
    ],
)
def test_the_field_that_the_api_server_refuses_outweighs_others_with_the_same_value(refusal, field):
    healthy, broken = deployment({"app": "web"}, 80), deployment({"app": "web", "team": "payments"}, 81)
    symptom = Symptom(ailment=Ailment.SYNC_FAILED, resource=WEB, message=f'Deployment "web" is invalid: {refusal}')
    suspects = Inquiry(healthy, broken, changes(healthy, broken)).suspects(symptom, [])
    (blamed,) = implicated([suspects], by_elimination=False)
    assert blamed.change.field.startswith(field)
