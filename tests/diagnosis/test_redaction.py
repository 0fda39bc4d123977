import base64
import json
import re
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.diagnosis.redaction import MARK, Redactor
from bot.diagnosis.secret_patterns import FORMS
from bot.diagnosis.secret_words import ENDING, FLAGS, STEM
from bot.domain.applications import AppKey
from bot.domain.candidates import Attempt, Candidate, Patch
from bot.domain.edits import FileEdit
from bot.domain.incidents import Incident
from bot.domain.resources import FieldChange, ResourceId
from bot.domain.symptoms import Ailment, Symptom
from bot.reports.markdown import block, code, prose

CANARY = "Zq7" + "canary" + "Xw9"
BEGIN, END = (f"-----{word} RSA PRIVATE" + " KEY-----" for word in ("BEGIN", "END"))
redactor = Redactor(key=b"fixed")

# § stands for the secret.
LEAKS = [
    # Logs and reprs
    "level=info password=§ user=shop",
    'level=info msg="login" api_key="§ §"',
    "2026-01-02 Using token: §",
    "login with password: § failed",
    "config: {Host:db Password:§ Port:5432}",
    '&main.Config{User:"shop", Password:"§"}',
    "login password=§;a=§`§ user=shop",
    "map[password:§ user:shop]",
    "{'user': 'shop', 'password': '§ §'}",
    "Settings(db_password='§', debug=True)",
    "{b'authorization': b'§'}",
    "[('x-api-key', '§')]",
    '{"password"=>"§"}',
    "DataSource[user=shop, password=§]",
    "start --password=§&§,§;§)§'§",
    # Files
    "password: §",
    "password: correct § horse §",
    "password: '§''§'",
    'password: "§\\"§"',
    "# adminPassword: §",
    "auth:\n  rootPassword: §\n  smtpPass: §",
    "+  clientSecret: §",
    "password: &db §",
    "password: 1&§",
    "password: on)§",
    "password:\n  §",
    "privateKey: |\n  §\n\n  §\nport: 1",
    "- token: >-\n    §",
    "# auth: |\n#   §",
    "secret: §",
    "secretKey: §",
    "client-key-data: §",
    "[db]\npassword = § §",
    "spring.datasource.password=§",
    "password: ${DB_PASSWORD:§}",
    "export AWS_SECRET_ACCESS_KEY=§",
    "SECRET_KEY_BASE='§'",
    'token   = "§"',
    'password = """\n§\n"""',
    '{"apiKey" : "§"}',
    '{"auths":{"r.example":{"auth":"§"}}}',
    "<password>§ §</password>",
    "<password><![CDATA[§]]></password>",
    '<Resource username="shop" password="§"/>',
    '<property name="db.password" value="§"/>',
    "<name>fs.secret.key</name>\n<value>§</value>",
    'proxy_set_header Authorization "Basic §";',
    "set $api_key §;",
    "port 6379\nrequirepass §\nmasterauth §",
    "    HTTP_Passwd   §",
    "ENV DB_PASSWORD §",
    "machine git.example login shop password §",
    "CREATE USER shop IDENTIFIED BY '§';",
    # Variables
    "- name: DB_PASSWORD\n  value: § §",
    '- name: "DB_PASSWORD" # rotated\n  value: "§ §"',
    "- name: DB_PASSWORD\n  value: |\n    §",
    "- value: § §\n  name: API_TOKEN",
    "+- name: DB_PASSWORD\n+  value: §",
    "env: [{name: DB_PASSWORD, value: § §}]",
    "env: [{value: '§, §', name: DB_PASSWORD}]",
    '{\n  "name": "DB_PASSWORD",\n  "value": "§"\n}',
    '{\n  "value": "§",\n  "name": "DB_PASSWORD"\n}',
    "map[name:DB_PASSWORD value:§]",
    # Arguments
    "- --db-password=§",
    "- --token\n- §",
    'args: ["--api-key", "§"]',
    "java -Ddb.password=§ -jar shop.jar",
    "redis-server --requirepass §",
    "redis-cli -h redis -a § ping",
    "mysqladmin ping -uroot -p§",
    "docker login -u shop -p §",
    "curl -s -u shop:§ https://api.example",
    # Addresses and headers
    "redis://:§@redis:6379/0",
    "amqp://shop:§@§@mq/",
    "postgres://shop:§/§#§@db/shop",
    "smtp://shop@mail.example:§@mail.example",
    "https://§§@git.example/shop.git",
    "GET /hook?a=1&access_token=§&b=2",
    "shop:§@tcp(db:3306)/shop",
    "jdbc:postgresql://db/shop?user=shop&password=§",
    "jdbc:sqlserver://db;user=shop;password={§;§};",
    "Server=db;User Id=shop;Pwd=§ §;Encrypt=true",
    "> Authorization: Basic §",
    "map[Authorization:[Bearer §]]",
    "curl -H 'X-Api-Key: §'",
    "> Cookie: a=§; b=§",
    # Keys and Secrets
    f"{BEGIN}\nProc-Type: 4,ENCRYPTED\n\n§§\n§\n{END}",
    f"key: |\n  {BEGIN}\n  §§\n  §§",
    "kind: Secret\ndata:\n  a: §\n# note\n\n  b: '§'",
    "stringData:\n  app.conf: |\n    §\n    url §\nkind: Secret",
    "kind: Secret\ndata:\n{{- if .Values.a }}\n  a: §\n{{- end }}",
    "kind: List\nitems:\n- data:\n    a: §\n  kind: Secret",
    "kind: Secret\ndata: {a: §, b: §}",
    '{"data":{"a":"§","empty":"","b":"§"},"kind":"Secret"}',
    '{\n "kind": "Secret",\n "data": {\n  "a": "§",\n  "b": "§"\n }\n}',
    "{'kind': 'Secret', 'stringData': {'a': '§ } §'}}",
    'error when applying patch:\n{"data":{"a":"§"}}\nto:\nGroupVersionKind: "/v1, Kind=Secret"',
]

EVIDENCE = [
    'login = {"user": url.username, "password": unquote(url.password or "")}',
    "const token = req.body.token;",
    "const token = await signToken(user);",
    "connect(password=settings.password, host=host)",
    "secret: process.env.SIGNING_KEY,",
    "token = parts[1]",
    "secretName: shop-tls",
    "secret:\n  secretName: shop-tls",
    "secret: shop-tls",
    "- secretKey: password",
    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      name: db\n      key: password",
    "- name: DB_PASSWORD\n- value: info\n  name: LOG_LEVEL",
    "- name: LOG_LEVEL\n  value: info\n- name: DB_PASSWORD",
    "existingSecret: db1\nexistingSecretKey: pw1\npasswordSecret: db1\nenvFromSecret: db1",
    "imagePullSecrets:\n- name: registry\nimagePullSecret: registry",
    "automountServiceAccountToken: false",
    "PASSWORD_FILE=/run/secrets/db",
    "GOOGLE_APPLICATION_CREDENTIALS: /var/run/key.json",
    'Secret "db-password" not found',
    'Error: secret "db" not found',
    "couldn't find key password in Secret shop/db",
    'MountVolume.SetUp failed for volume "token" : secret "api-token" not found',
    "DB_PASSWORD:  <set to the key 'password' in secret 'db'>  Optional: false",
    "failed to get token: connection refused",
    "failed to get token: EOF",
    "failed to fetch oauth token: 401 Unauthorized",
    'failed to fetch anonymous token: Get "https://registry.example/token": i/o timeout',
    "loading credentials: NoCredentialProviders: no valid providers in chain",
    "open /var/run/secrets/token: no such file or directory",
    'password authentication failed for user "shop"',
    "Access denied for user 'shop'@'10.0.0.7' (using password: YES)",
    "KeyError: 'DB_PASSWORD'",
    '    password = os.environ["DB_PASSWORD"]',
    "const SIGNING_KEY = randomUUID()",
    "error: --password is required",
    "- --enable-auth\n- --port=80",
    "Bearer authentication failed",
    "dial tcp auth:8080: connection refused",
    "AUTH=http://auth:8080/login",
    "proxy_pass backend;",
    "image: shop/auth:1.4.2",
    "oci://registry.example:5000/shop@sha256:" + "3f9a" * 16,
    "revision " + "0a1b2c3d4e" * 4,
    "git@git.example:shop/token.git",
    "arn:aws:sns:eu-west-1:123456789012:orders-that-could-not-be-delivered-today",
    "pod/auth-7d9f8b6c5d-x2x4z restarted",
    "crash-loop:shop/Deployment/auth:server",
    "password: {{ .Values.auth.password | b64enc | quote }}",
    'token: "{{ .Values.token }}"',
    "postgres://shop:$(DB_PASSWORD)@db/shop",
    "Authorization: Bearer $TOKEN",
    "# auth: |\n# replicas: 2\n\n# port: 80",
    "clientSecret: $dex.github.clientSecret",
    'password: ""\ntoken: null\napiKey:\nport: 1',
    "kind: Secret\ndata:\n  a: {{ .Values.a | b64enc }}\ntype: Opaque\n---\nkind: ConfigMap\ndata:\n  port: '80'",
]

TOKENS = [
    "gh" + "p_" + "a1B2" * 9,
    "gh" + "s_1234_" + "a1B2." * 100,
    "AK" + "IA" + "A1B2" * 4,
    "sk-" + "ant-" + "a1B2" * 10,
    "gl" + "pat-" + "a1B2" * 5,
    "xo" + "xb-1234-5678-" + "a1b2" * 6,
    "ey" + "JhbGciOiJub25lIn0." + "a1B2" * 8 + ".c2ln",
    base64.b64encode(f"{BEGIN}\nabc".encode()).decode(),
]


def untagged(text):
    return re.sub(re.escape(MARK) + r"-\w{4}\]", "█", text)


@pytest.mark.parametrize("form", FORMS, ids=lambda form: form.name)
def test_each_form_finds_the_secret_of_its_own_example(form):
    match = re.search(form.pattern, form.example, FLAGS)
    assert "hunter2" in match[match.lastindex]
    assert "hunter2" not in redactor.text(form.example)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("leak", LEAKS)
def test_no_secret_survives(leak, newline):
    text = leak.replace("§", CANARY).replace("\n", newline)
    hidden = redactor.text(text)
    assert not re.search("Zq7|canary|Xw9", hidden)
    assert hidden.count(newline) == text.count(newline)
    assert redactor.text(hidden) == hidden


@pytest.mark.parametrize("depth", [1, 2, 3])
@pytest.mark.parametrize(
    "document",
    [
        {"env": [{"name": "DB_PASSWORD", "value": f'{CANARY} "{CANARY}'}]},
        {"data": {"a": CANARY, "b": CANARY}, "kind": "Secret"},
        {"data": {"app.yaml": f"db:\n  password: {CANARY}\n", "redis.conf": f"port 1\nrequirepass {CANARY}\n"}},
        {"args": ["--token", CANARY]},
        {"pem": f"{BEGIN}\n{CANARY * 3}\n{END}\n"},
    ],
)
def test_no_secret_survives_in_the_escaped_json_of_a_sync_error(document, depth):
    for _ in range(depth):
        document = json.dumps(document)
    hidden = redactor.text(f"error when patching: {document}: field is immutable")
    assert "canary" not in hidden
    assert hidden.endswith(": field is immutable")


@pytest.mark.parametrize("token", TOKENS, ids=range(len(TOKENS)))
def test_a_vendors_token_needs_no_name(token):
    assert untagged(redactor.text(f"rejected {token} twice")) == "rejected █ twice"


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("evidence", EVIDENCE)
def test_evidence_survives(evidence, newline):
    text = evidence.replace("\n", newline)
    assert redactor.text(text) == text


@pytest.mark.parametrize(
    "template",
    [
        "postgres://shop:█@db:5432/shop?sslmode=require",
        "postgres://shop:${DB_PASSWORD:-█}@db:5432/shop",
        "url: jdbc://${db.password:█}/shop",
        "Server=db;Password=█;Encrypt=true",
        "GET /a?token=█&page=2",
        "login password=█ host=db",
        '{"password":"█","host":"db"}',
        "kind: Secret\ndata:\n  url: █\nmetadata:\n  name: db",
    ],
)
def test_what_stands_around_a_secret_survives(template):
    assert untagged(redactor.text(template.replace("█", CANARY))) == template


@pytest.mark.parametrize("text", [f"password={CANARY}", "needs password=", f"cut short: {BEGIN}\n{CANARY * 2}"])
@pytest.mark.parametrize("quoting", [prose, code, block])
def test_a_report_made_of_redacted_text_passes_unchanged(text, quoting):
    report = f"{quoting(redactor.text(text))}\n\nThe rest of the report."
    assert redactor.text(report) == report


fragments = st.sampled_from([*LEAKS, *EVIDENCE, *TOKENS]).map(lambda text: text.replace("§", CANARY))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(fragments, max_size=6), st.sampled_from(["\n", "\r\n", "\n---\n"]))
def test_redacting_twice_changes_nothing_more(parts, separator):
    hidden = redactor.text(separator.join(parts))
    assert redactor.text(hidden) == hidden


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(fragments | st.text("\n\r\v\x85\u2028 \"'`\\:=", max_size=3), max_size=8).map("".join))
def test_the_number_of_lines_stays(text):
    assert len(redactor.text(text).splitlines()) == len(text.splitlines())


def test_tags_tell_equal_secrets_from_different_ones():
    first, same, other = redactor.text(f"token={CANARY}\npassword: {CANARY}\ntoken={CANARY}2").split("\n")
    assert first[-6:] == same[-6:] != other[-6:]


def test_a_manifest_keeps_its_shape_and_its_references():
    def pod(secret, pin):
        env = [
            {"name": "DB_PASSWORD", "value": secret},
            {"name": "PIN_SECRET", "value": pin},
            {"name": "URL", "value": f"redis://:{secret}@redis"},
            {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "api", "key": "token"}}},
        ]
        container = {"env": env, "args": ["--token", secret, "--enable-auth", "--port", "80"]}
        nested = {"kind": "Secret", "data": {"url": secret}}
        return {"automountServiceAccountToken": True, "containers": [container], "extraObjects": [nested]}

    hidden = redactor.manifest(pod(CANARY, 48151623))
    assert json.loads(untagged(json.dumps(hidden))) == pod("█", "█")
    assert redactor.manifest(hidden) == hidden


def test_a_secret_from_a_manifest_is_hidden_however_a_log_spells_it():
    secret = f'{CANARY}/"é'
    encoded = base64.b64encode(secret.encode()).decode()
    knowing = redactor.knowing([{"kind": "Secret", "data": {"anything": encoded}}])
    log = f"tried {secret} {encoded} {quote(secret, safe='')} {json.dumps(secret)}"
    assert untagged(knowing.text(log)) == 'tried █ █ █ "█"'


def test_words_names_and_settings_in_a_secret_are_not_hidden_elsewhere():
    file = f"log_level: debug\npassword: {CANARY}\n"
    data = {"password": "postgres", "token": "shop-db", "host": "db.shop.svc", "app.yaml": file}
    knowing = redactor.knowing([{"kind": "Secret", "metadata": {"name": "shop-db"}, "stringData": data}])
    harmless = "postgres at db.shop.svc, shop-db, log_level: debug"
    assert untagged(knowing.text(f"{harmless}, {CANARY}")) == f"{harmless}, █"


def incident(text):
    now, cart = datetime(2026, 1, 2, tzinfo=UTC), ResourceId("apps", "Deployment", "shop", "cart-api")
    change = FieldChange(resource=cart, path=("spec",), old=None, new={"patches": [text], "replicas": 2})
    patch = Patch(repository="a/b", base="main", onto=(), edits=(FileEdit.between("a", "", "password: kept"),))
    candidate = Candidate(title=text, cause=text, fix=text, changes=(change,), patches=(patch,))
    return Incident(
        id="cart-api-20260102",
        applications=(AppKey("argocd", "cart-api"),),
        opened_at=now,
        changed_at=now,
        outcome="repaired",
        symptoms=(Symptom(ailment=Ailment.CRASH_LOOP, resource=cart, message=text),),
        attempts=(Attempt(number=1, origin="agent", at=now, candidate=candidate),),
    )


@settings(derandomize=True, max_examples=50, deadline=None)
@given(fragments, st.sets(st.sampled_from(["repairing", "repaired", "crash-loop", "2026-01-02", "cart-api"])))
def test_an_incident_loses_its_secrets_and_nothing_else(text, known):
    knowing = Redactor(known)
    stored = knowing.value(incident(text)).model_dump_json()
    assert Incident.model_validate_json(stored) == incident(knowing.text(text))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.from_regex(re.compile(ENDING, re.VERBOSE | re.ASCII), fullmatch=True))
def test_the_quick_search_finds_every_name_that_announces_a_secret(ending):
    assert STEM.search(ending)
