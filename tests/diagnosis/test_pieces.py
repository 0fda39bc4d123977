import pytest

from bot.diagnosis.suspects import part_named
from bot.domain.resources import FieldChange, ResourceId

WEB = ResourceId("apps", "Deployment", "shop", "web")
SITE = "server {\n  listen 80;\n  gzip %s;\n%s}\n"
BLOCK = "  location /old {\n    retrun 301;\n  }\n"


@pytest.mark.parametrize(
    ("key", "old", "new", "complaint", "mended"),
    [
        ("args", ["--workers=2", "--page=20"], ["--worker=4", "--page=50"], "--worker=4", ["--workers=2", "--page=50"]),
        ("args", ["--max", "16mb"], ["--max", "32mb", "--policy", "lur"], 'bad policy "lur"', ["--max", "32mb"]),
        ("args", ["-v", "--jobs", "1"], ["-q", "--jobs", "x"], "--jobs: not a number", ["-q", "--jobs", "1"]),
        ("args", None, ["--colour", "red", "--fast"], "unknown flag: --colour", ["--fast"]),
        ("command", ["sh", "-c", "a -n 1"], ["sh", "-c", "a -n 2 --oops 'x y'"], "--oops?", ["sh", "-c", "a -n 2"]),
        ("value", "-Xms1g -Xmx2g", "-Xms2g -Xmx2gb", "Invalid heap size: -Xmx2gb", "-Xms2g -Xmx2g"),
        ("app.ini", "size=1\r\nmode=on\r\n", "size=2\r\nmode=odd\r\n", "bad: odd", "size=2\r\nmode=on\r\n"),
        (
            "site.conf",
            SITE % ("off", ""),
            "# Ours\n" + SITE % ("off", BLOCK),
            "retrun?",
            "# Ours\n" + SITE % ("off", ""),
        ),
        (
            "securityContext",
            None,
            {"readOnlyRootFilesystem": True, "runAsNonRoot": True},
            "Read-only file system: /root",
            {"runAsNonRoot": True},
        ),
    ],
)
def test_only_the_setting_that_the_error_names_goes_back(key, old, new, complaint, mended):
    assert part_named(FieldChange(resource=WEB, path=(key,), old=old, new=new), complaint).old == mended


@pytest.mark.parametrize(
    ("key", "old", "new", "complaint"),
    [
        ("args", ["--workers=2", "--page=20"], ["--workers=4", "--page=50"], "Segmentation fault"),
        ("livenessProbe", None, {"httpGet": {"path": "/live", "port": 80}, "periodSeconds": 1}, "/live gave 404"),
        ("securityContext", None, {"runAsUser": 1, "runAsNonRoot": True}, "Permission denied: /root"),
        ("value", "Corner Shop", "Grand Bazaar", "Bazaar is taken"),
    ],
)
def test_a_field_goes_back_whole_if_no_part_is_named_or_its_parts_belong_together(key, old, new, complaint):
    change = FieldChange(resource=WEB, path=(key,), old=old, new=new)
    assert part_named(change, complaint) == change
