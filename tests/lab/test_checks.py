"""Checks on the real cluster."""

import pytest

from bot.adapters.kubernetes import Cluster
from bot.adapters.service_network import ServiceNetwork
from bot.diagnosis.redaction import Redactor
from bot.diagnosis.view import ClusterView
from bot.domain.applications import AppKey, Application
from bot.manifests.yaml import load_all
from bot.rehearsal.checks_proofs import ProvingGround, Slip
from bot.rehearsal.scenes import Clock
from bot.rehearsal.trials import Trial
from lab.forms import FOLDER
from tests.checks.site import check
from tests.topology.builders import rendered

pytestmark = [pytest.mark.lab, pytest.mark.usefixtures("inside")]


def test_checks_are_proved_by_taking_a_service_away_and_by_a_wrong_setting(lab, pool):
    manifests = [each for file in (FOLDER / "manifests").glob("*.yaml") for each in load_all(file.read_bytes(), "")]
    front = rendered(
        *(m for m in manifests if m["kind"] == "ConfigMap" or m["metadata"]["name"] in ("frontend", "catalog"))
    )
    app = Application(key=AppKey("argocd", "shop"), sources=(), namespace="shop")
    trial = Trial(ClusterView(app, Cluster(str(lab.reader_kubeconfig))), Redactor([]), front, front)
    checks = [
        check({"http": "GET frontend/", "expect": {"fields": {"featured": [{}]}}}, name="Products show"),
        check("GET frontend/healthz", name="It is up"),
        check({"http": "GET frontend/", "expect": {"fields": {"currency": "EUR"}}}, name="Prices are in euros"),
    ]
    slips = {"Prices are in euros": Slip(resource="ConfigMap/shop-settings", key="currency", value="USD")}
    with pool.stage() as stage:
        proofs = ProvingGround(stage, trial, Clock()).prove(checks, slips)
    assert [each.proof for each in proofs.kept] == [
        "Fails without frontend or catalog.",
        "Fails without frontend.",
        "Fails with currency of ConfigMap/shop-settings set to 'USD'.",
    ]


def test_sdo_knows_whether_service_addresses_lead_to_its_cluster(lab, monkeypatch):
    cluster = Cluster(str(lab.reader_kubeconfig))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    assert ServiceNetwork(cluster).is_inside("default")
    # The lab's registry, standing for whatever else may answer at that address.
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "5000")
    assert not ServiceNetwork(cluster).is_inside("default")
