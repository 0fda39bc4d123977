import pytest

from tests.topology.builders import Cluster, container, cure, resource, running, served, service, verdicts, workload


def probe(port):
    return {"httpGet": {"port": port}}


@pytest.mark.parametrize(("target", "meant"), [(8000, 8080), ("htpp", "http"), (None, 8080)])
def test_a_target_port_is_led_to_the_only_port(target, meant):
    manifests = (workload("cart"), service("cart", target=target))
    assert verdicts(*manifests) == ["error target-port"]
    assert cure(*manifests) == f"Service/cart spec.ports[web].targetPort = {meant}"


@pytest.mark.parametrize("fields", [{"port": None}, {"args": ["--listen=:9000"]}, {"env": {"ADMIN": "9000"}}])
def test_a_pod_may_listen_on_a_port_that_it_does_not_declare(fields):
    assert verdicts(workload("cart", **fields), service("cart", target=9000)) == []


def test_a_declared_port_that_neither_service_nor_probe_uses_is_only_a_warning():
    assert verdicts(workload("cart", livenessProbe=probe(9000)), service("cart", target=9000)) == [
        "warning listen-port"
    ]


@pytest.mark.parametrize(("read_by_db", "expected"), [("cart: 8080\ndb: 9000", ["error target-port"]), ("a: b", [])])
def test_a_file_that_lists_everyones_ports_is_no_sign_that_the_pod_listens_on_anothers(read_by_db, expected):
    def reading(name, text, port):
        pod = {"volumes": [{"name": "settings", "configMap": {"name": name}}]}
        return [workload(name, port=port, pod=pod), resource("ConfigMap", name, data={"ports.yaml": text})]

    cart, db = reading("cart", "cart: 8080\ndb: 9000", 8080), reading("db", read_by_db, 9000)
    assert verdicts(cart, db, service("cart", target=9000)) == expected


def test_the_port_of_a_service_that_the_pod_calls_is_no_sign_that_it_listens_there():
    manifests = (workload("cart", env={"DB_ADDR": "db:9000"}), service("cart", target=9000))
    assert verdicts(*manifests, workload("db"), service("db", port=9000)) == ["error target-port"]


def test_a_further_undeclared_port_is_only_a_warning():
    metrics = service("cart-metrics", selector={"app": "cart"}, port=9090, target=9090)
    metrics["spec"]["ports"][0]["name"] = "metrics"
    assert verdicts(served("cart"), metrics, cluster=Cluster(running("cart"))) == ["warning target-port"]


def test_a_second_service_follows_the_first():
    external = service("cart-external", selector={"app": "cart"}, target=8000)
    assert cure(served("cart"), external) == "Service/cart-external spec.ports[web].targetPort = 8080"


def test_a_port_of_an_injected_sidecar_is_cleared_by_the_cluster():
    pod = running("cart")
    pod["spec"]["containers"].append({"name": "proxy", "ports": [{"name": "admin", "containerPort": 4191}]})
    assert verdicts(workload("cart"), service("cart", target="admin"), cluster=Cluster(pod)) == []


def test_a_renamed_port_gets_back_the_name_that_all_others_use():
    cart = workload("cart", ports=[{"name": "main", "containerPort": 8080}], readinessProbe=probe("http"))
    assert cure(cart, service("cart")) == "Deployment/cart ports[0].name = http"


@pytest.mark.parametrize(("port", "meant"), [(8081, 8080), ("web", "http")])
def test_a_probe_is_led_to_the_only_port(port, meant):
    cart = workload("cart", readinessProbe=probe(port))
    assert verdicts(cart) == ["error probe-port"]
    assert cure(cart) == f"Deployment/cart readinessProbe.httpGet.port = {meant}"


@pytest.mark.parametrize(
    "fields", [{"livenessProbe": probe(8081)}, {"ports": [{"containerPort": 5775}, {"containerPort": 9411}]}]
)
def test_a_likely_management_port_is_only_a_warning(fields):
    assert set(verdicts(workload("cart", readinessProbe=probe(8081), **fields))) == {"warning probe-port"}


@pytest.mark.parametrize(
    ("pod", "expected"),
    [
        (running("cart", readinessProbe=probe(8081)), []),
        (running("cart", readinessProbe=probe(8081), ready=False), ["error probe-port"]),
        (running("cart", readinessProbe=probe(8080)), ["error probe-port"]),
    ],
)
def test_only_a_pod_that_passes_the_same_probe_clears_it(pod, expected):
    assert verdicts(workload("cart", readinessProbe=probe(8081)), cluster=Cluster(pod)) == expected


def test_a_port_variable_is_mended_when_all_else_agrees():
    manifests = (workload("cart", env={"PORT": "8000"}), service("cart", target=8080))
    assert verdicts(*manifests) == ["warning listen-port"]
    assert cure(*manifests) == "Deployment/cart env[PORT] = 8080"


def test_a_named_port_is_mended_when_the_variable_and_a_probe_agree():
    manifests = served("cart", port=8000, env={"PORT": "8080"}, readinessProbe=probe(8080))
    assert verdicts(manifests) == ["error listen-port"]
    assert cure(manifests) == "Deployment/cart ports[http].containerPort = 8080"


def test_the_port_variable_stands_in_for_a_declaration():
    cart = workload("cart", port=None, env={"PORT": "8080"}, readinessProbe=probe(8080))
    assert cure(cart, service("cart", target=8000)) == "Service/cart spec.ports[web].targetPort = 8080"


@pytest.mark.parametrize(("protocol", "expected"), [("TCP", ["error port-clash"]), ("UDP", [])])
def test_two_containers_cannot_take_one_port(protocol, expected):
    sidecar = container("proxy", ports=[{"containerPort": 8080, "protocol": protocol}])
    assert verdicts(workload("cart", pod={"containers": [container(), sidecar]})) == expected


def test_an_init_container_has_ended_before_the_port_is_taken():
    assert verdicts(workload("cart", pod={"initContainers": [container("setup")]})) == []


def ingress(name, port):
    path = {"backend": {"service": {"name": name, "port": port}}}
    return resource("Ingress", "shop", spec={"rules": [{"http": {"paths": [path]}}]})


@pytest.mark.parametrize(
    ("asking", "fix"),
    [
        (ingress("cart", {"number": 8080}), "port.number = 80"),
        (ingress("cart", {"name": "http"}), "port.name = web"),
        (ingress("carts", {"number": 80}), "service.name = cart"),
        (resource("HTTPRoute", "shop", spec={"rules": [{"backendRefs": [{"name": "cart", "port": 81}]}]}), "port = 80"),
        (
            resource(
                "ServiceMonitor",
                "shop",
                spec={"selector": {"matchLabels": {"app": "cart"}}, "endpoints": [{"port": "x"}]},
            ),
            "port = web",
        ),
    ],
)
def test_routes_and_monitors_are_led_to_the_service_and_its_port(asking, fix):
    assert verdicts(served("cart"), asking)[0].startswith("error")
    assert cure(served("cart"), asking).endswith(fix)


def test_an_action_of_a_load_balancer_is_no_service():
    assert verdicts(ingress("redirect", {"name": "use-annotation"})) == []
