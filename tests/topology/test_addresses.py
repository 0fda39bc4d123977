import pytest

from bot.diagnosis.topology import findings
from tests.topology.builders import Cluster, cure, rendered, resource, served, service, verdicts, workload

REDIS = [workload("redis"), service("redis", port=6379)]


@pytest.mark.parametrize(
    "spelling",
    [
        "{}:{}",
        "redis://{}:{}/0",
        "redis://app:s3cret@{}:{}",
        "app:s3cret@tcp({}:{})/orders",
        "jdbc:postgresql://{}:{}/orders?ssl=true",
        "dns:///{}:{}",
        "{}.shop:{}",
        "{}.shop.svc:{}",
        "{}.shop.svc.cluster.local.:{}",
        "localhost:1,{}:{}",
        "until nc -z -w 2 {} {}; do sleep 1; done",
        "${{STORE:-{}:{}}}",
    ],
)
@pytest.mark.parametrize(("host", "port"), [("reddis", 6379), ("redis", 6380)])
def test_a_slip_in_an_address_is_an_error_with_a_fix(spelling, host, port):
    web = workload("web", env={"STORE": spelling.format(host, port)})
    assert verdicts(web, REDIS)[0].startswith("error")
    assert cure(web, REDIS) == f"Deployment/web env[STORE] = {spelling.format('redis', 6379)}"


@pytest.mark.parametrize(
    ("fields", "fix"),
    [
        ({"env": {"DB_HOST": "reddis"}}, "env[DB_HOST] = redis"),
        ({"env": {"DB_HOST": "redis", "DB_PORT": "6380"}}, "env[DB_PORT] = 6379"),
        ({"env": {"DB_URL": "http://redis/x"}}, "env[DB_URL] = http://redis:6379/x"),
        ({"env": {"DB_URL": "redis.staging.svc:6379"}}, "env[DB_URL] = redis.shop.svc:6379"),
        ({"env": {"DB_ADDR": "redis-v2:6379"}}, "env[DB_ADDR] = redis:6379"),
        ({"args": ["--db-host", "reddis"]}, "args[1] = redis"),
        ({"args": ["--db-host=reddis"]}, "args[0] = --db-host=redis"),
    ],
)
def test_addresses_are_found_in_variables_and_arguments(fields, fix):
    assert cure(workload("web", **fields), REDIS) == f"Deployment/web {fix}"


def mounting(text):
    volume = {"name": "files", "configMap": {"name": "files"}}
    web = workload("web", pod={"volumes": [volume]}, volumeMounts=[{"name": "files"}])
    return [web, resource("ConfigMap", "files", data={"app.conf": text})]


@pytest.mark.parametrize("text", ['{{\n "addr": "redis",\n "port": {},\n}}', "upstream db {{\n server redis:{};\n}}"])
def test_addresses_are_found_in_files(text):
    assert cure(mounting(text.format(6380)), REDIS) == f"ConfigMap/files data.app.conf = {text.format(6379)}"


@pytest.mark.parametrize("text", ["# was redis:6380\n\nx", "upstream reddis {}\nproxy_pass http://reddis;"])
def test_comments_and_aliases_in_files_are_no_calls(text):
    assert verdicts(mounting(text), REDIS) == []


def test_a_setting_that_the_container_overrides_is_no_error():
    web = workload("web", envFrom=[{"configMapRef": {"name": "base"}}], env={"DB_ADDR": "redis:6379"})
    base = resource("ConfigMap", "base", data={"DB_ADDR": "redis:6380"})
    assert verdicts(web, base, REDIS, cluster=Cluster()) == ["warning service-port"]


@pytest.mark.parametrize(
    "env",
    [
        {"IMAGE": "redis:7000"},
        {"CACHE": "redis:7"},
        {"BUCKET_URL": "s3://reddis/x"},
        {"API_URL": "https://api.example.com"},
        {"DB_ADDR": "localhost:6380"},
        {"DB_ADDR": "redis.$(POD_NAMESPACE):1", "POD_NAMESPACE": "x"},
        {"ALLOWED_HOSTS": "reddis"},
        {"RABBITMQ_VHOST": "orders"},
        {"APP_SERVER": "gunicorn"},
        {"DB_PASSWORD": "reddis:6379"},
        {"HOST": "web", "PORT": "8080"},
        {"APP_URL": "http://web", "APP_PORT": "8080"},
    ],
    ids=str,
)
def test_what_only_looks_like_a_call_is_left_alone(env):
    assert verdicts(served("web", env=dict(reversed(env.items()))), REDIS, cluster=Cluster()) == []


@pytest.mark.parametrize("host", ["ledger", "redis-2", "redis-ro", "ledger.bank.svc"])
def test_a_host_that_may_be_outside_is_for_the_cluster_to_confirm(host):
    manifests = (workload("web", env={"DB_ADDR": f"{host}:6379"}), REDIS)
    there = resource("Service", host.split(".")[0], namespace="bank" if "." in host else None)
    assert verdicts(*manifests) == ["warning host"]
    assert verdicts(*manifests, cluster=Cluster()) == ["error host"]
    assert verdicts(*manifests, cluster=Cluster(there)) == []


def test_a_near_miss_that_the_cluster_has_is_no_finding():
    assert verdicts(workload("web", env={"DB_HOST": "reddis"}), REDIS, cluster=Cluster(service("reddis"))) == []


def test_an_unknown_host_in_a_file_may_be_in_a_section_that_is_off():
    assert verdicts(mounting("[tracing]\nurl = http://zipkin:9411"), cluster=Cluster()) == ["warning host"]


def test_the_service_is_mended_when_all_its_callers_agree():
    callers = [workload(name, env={"DB_ADDR": "redis:6380"}) for name in ("web", "cart")]
    assert cure(callers, REDIS) == "Service/redis spec.ports[web].port = 6380"


@pytest.mark.parametrize(
    ("address", "service_name", "expected"),
    [
        ("store-1.peers:8080", "peers", []),
        ("store-1.peers.shop.svc.cluster.local:8080", "peers", []),
        ("store-2.peers:8080", "peers", ["warning pod-host"]),
        ("stor-0.peers:8080", "peers", ["error pod-host"]),
        ("store-0.peers:8080", "other", ["error pod-host", "warning service-name"]),
    ],
)
def test_pods_of_a_stateful_set_have_names(address, service_name, expected):
    store = workload("store", kind="StatefulSet", spec={"serviceName": service_name, "replicas": 2})
    peers = service("peers", selector={"app": "store"}, clusterIP="None")
    assert verdicts(store, peers, workload("web", env={"DB_ADDR": address})) == expected


@pytest.mark.parametrize(
    "password", ["hunter2", "hunter2:99", "99/hunter2", "a@hunter2", "99 hunter2:99", "99,hunter2"]
)
def test_messages_never_quote_credentials(password):
    web = workload("web", env={"A_URL": f"redis://admin:{password}@reddis:6379", "B_URL": "http://ledger"})
    messages = " ".join(finding.message for finding in findings(rendered(web, REDIS)))
    assert "ledger" in messages
    assert "hunter2" not in messages
    assert "admin" not in messages
