import pytest

from bot.domain.errors import PermanentError


def service(*lines):
    return "services:\n  web:\n    image: web:1\n" + "".join(f"    {line}\n" for line in lines)


@pytest.mark.parametrize(
    ("written", "value"),
    [
        ("$SET-${SET}", "a-a"),
        ("${EMPTY:-b}${EMPTY-c}", "b"),
        ("${UNSET:-${ALSO_UNSET:-${SET}}}", "a"),
        ("${SET:+yes}${UNSET+no}", "yes"),
        ("$$SET and $$(date)", "$SET and $$(date)"),
        ("${BUILT} ${LITERAL}", "a/b $SET"),
        ("3.10", "3.10"),
        ("no", "no"),
        ("${HOME}", ""),
    ],
)
def test_a_value_reaches_the_container_as_compose_would_give_it(project, written, value):
    dotenv = "export SET=a # why\nEMPTY=\nBUILT=\"${SET}/b\"\nLITERAL='$SET'\n"
    assert project.draft(service("environment:", f"  X: {written}"), {".env": dotenv}).env("web") == {"X": value}


def test_an_override_file_merges_replaces_and_resets(project):
    base = service("command: a b", "environment: [A=1, B=1, C=1]", "ports: ['80']", "expose: [81]", "user: '5'")
    override = service(
        "command: [c]", "environment: {B: 2, C: !reset null}", "ports: !override ['90']", "expose: [82]", "user: !reset"
    )
    project.draft(base, {"compose.override.yml": override})
    assert (project.container("web")["args"], project.env("web")) == (["c"], {"A": "1", "B": "2"})
    assert project.ports("web") == [90, 81, 82]
    assert "runAsUser" not in project.container("web")["securityContext"]


def test_extends_and_include_keep_each_files_own_folder(project):
    files = {
        "lib/common.yaml": "services: {base: {image: 'web:1', env_file: common.env, environment: {B: base}}}",
        "lib/common.env": "A=file\nB=file\n",
        "cache/compose.yaml": "services: {cache: {image: 'redis:${VERSION}'}}",
        "cache/.env": "VERSION=7.4",
    }
    project.draft(
        "include: [cache/compose.yaml]\nservices: {web: {extends: {file: lib/common.yaml, service: base}}}", files
    )
    assert project.env("web") == {"A": "file", "B": "base"}
    assert project.container("cache")["image"] == "redis:7.4"


def test_a_key_wins_over_an_anchor_wherever_it_stands(project):
    project.draft("x-a: &a {image: 'old:1', command: run}\nservices:\n  web:\n    image: new:1\n    <<: *a\n")
    assert (project.container("web")["image"], project.container("web")["args"]) == ("new:1", ["run"])


def test_every_form_of_port_gives_the_containers_side(project):
    ports = "[3000, '8080:80', 22:22, '127.0.0.1:1-2:7000-7001', '[::1]:53:53/udp', {target: 443, published: 8443}]"
    assert project.draft(service(f"ports: {ports}")).ports("web") == [3000, 80, 22, 7000, 7001, 443, 53]
    assert "if port 3000, 80, 22, 443 is to be reached" in project.said("supply")


@pytest.mark.parametrize(("options", "deployed"), [((), False), (("--profile", "debug"), True)])
def test_a_profile_is_left_out_unless_asked_for(project, options, deployed):
    project.draft(service() + "  tool: {image: 'tool:1', profiles: [debug]}", options=options)
    assert bool(project["Deployment/tool"]) == deployed != ("--profile debug" in project.said("left_out"))


def test_files_from_windows_give_the_same_draft(project):
    compose, dotenv = service("command: >", "  run $A"), "A=1\nB=2\n"
    clean = project.draft(compose, {".env": dotenv}).files
    saved = {
        path: text.replace("\n", "\r\n").encode("utf-8-sig")
        for path, text in {"compose.yaml": compose, ".env": dotenv}.items()
    }
    assert project.draft(None, saved).files == clean


@pytest.mark.parametrize(
    ("compose", "message"),
    [
        (service("ports: [http]"), "compose.yaml:4: expected a port"),
        (service("volumes: {a: b}"), "compose.yaml:4: web: `volumes` is not written"),
        (service("command: echo ${"), "compose.yaml:4: \\${ must be followed"),
        (service("mem_limit: lots"), "compose.yaml:4: expected a size"),
        (service("healthcheck: {test: x, interval: 5}"), "compose.yaml:4: expected a duration"),
        (service("depends_on: [db]"), "compose.yaml:4: web depends on db"),
        (service("secrets: [key]"), "compose.yaml:4: key is not declared"),
        (service("image: other"), "compose.yaml:4: image is set twice"),
        (service("extends: web"), "compose.yaml:4: cannot extend web"),
        ("include: [compose.yaml]", "does one include itself"),
        ("include: [../other.yaml]", "../other.yaml: lies outside"),
        ("# Nothing yet.\n", "compose.yaml:1: expected 1 to"),
        ("services: {a_b: {image: x}, a-b: {image: x}}", "would both be a-b"),
        ("services: " + "[" * 500, "nested deeper"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(project, compose, message):
    with pytest.raises(PermanentError, match=message):
        project.draft(compose)
    assert not project.out.exists()
