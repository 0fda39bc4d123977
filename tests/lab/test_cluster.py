import json
from ipaddress import ip_network

import httpx2
import pytest

from lab import gitops, shop
from lab.gitea import Gitea
from lab.layout import POD_NETWORK, SERVICE_NETWORK
from lab.processes import LabError, run

pytestmark = pytest.mark.lab


def test_the_shop_comes_up_without_restarts_and_serves_an_order(lab):
    shop.deploy(lab, Gitea(lab).create_repository("first-shop"), "first-shop")

    order = shop.order(lab, "first-shop")
    restarts = lab.kubectl("get", "pods", "--namespace=first-shop", "-o=jsonpath={..restartCount}")
    gitops.delete_application(lab, "first-shop", wait=False)

    assert (order["skus"], order["total_cents"]) == (["teapot"], 2400 + 490)
    assert set(restarts.split()) == {"0"}


@pytest.mark.usefixtures("inside")
def test_the_network_has_no_route_out():
    routes = json.loads(run("ip", "-json", "route"))
    routes_v6 = json.loads(run("ip", "-json", "-6", "route"))

    assert {route["dst"] for route in routes} == {POD_NETWORK, SERVICE_NETWORK}
    assert all(ip_network(route["dst"]).is_link_local for route in routes_v6)


def test_the_reader_can_read_applications_and_pods(lab):
    listing = lab.kubectl(f"--kubeconfig={lab.reader_kubeconfig}", "get", "appprojects,app,pods", "-o=name")

    assert "appproject.argoproj.io/default" in listing


@pytest.mark.parametrize(
    "command",
    ["get secrets", "get secret argocd-secret", "create configmap new", "delete appproject default"],
)
def test_the_reader_can_neither_read_secrets_nor_write(lab, command):
    with pytest.raises(LabError, match='User "system:serviceaccount:sdo:sdo" cannot'):
        lab.kubectl(f"--kubeconfig={lab.reader_kubeconfig}", *command.split())


def test_forwarding_serves_gitea_and_argo_cd_to_the_host_while_it_lasts(lab):
    Gitea(lab).create_repository("forwarded")

    with lab.forward() as urls:
        repository = httpx2.get(f"{urls.gitea}/api/v1/repos/dev/forwarded").json()
        projects = httpx2.get(f"{urls.argocd}/api/v1/projects").json()

    assert repository["html_url"] == f"{urls.gitea}/dev/forwarded"
    assert [project["metadata"]["name"] for project in projects["items"]] == ["default"]
    with pytest.raises(httpx2.ConnectError):
        httpx2.get(urls.gitea)
