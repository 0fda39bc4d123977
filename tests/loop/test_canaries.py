"""Secrets planted wherever SDO reads must appear nowhere that it writes or sends."""

import json
import logging

from tests.loop.world import CART
from tests.scripted_model import calls, edit, propose, rule

CONFIG = "manifests/config.yaml"
PLACES = ("log", "variable", "configmap", "nested", "url", "argument", "secret", "file", "message", "deleted", "hint")
CANARY = {place: f"Zq8{place}41xK7" for place in PLACES}
VARIABLES = """\
          env:
            - name: REDIS_PASSWORD
              value: {variable}
            - name: AUDIT_DATABASE
              value: postgres://audit:{url}@db.example.test/audit
            - name: EXTRA_FLAGS
              value: --verbose --api-token={argument}
"""
SETTINGS = """\
data:
  smtp-password: {configmap}
  mailer.ini: |
    [smtp]
    secret_key = {nested}
"""
SECRET = "{{apiVersion: v1, kind: Secret, metadata: {{name: signing}}, stringData: {{seed: {secret}}}}}\n"
LOG = "connecting with password={log}\nFATAL Redis refused {variable} and {secret}"


def test_no_canary_reaches_a_model_a_pull_request_the_log_or_kb(world, model, caplog):
    caplog.set_level(logging.DEBUG, "bot")
    old = world.commit("Add a script", files={"tools/sync.sh": "export ACCESS_TOKEN={deleted}\n".format(**CANARY)})
    planted = world.commit(
        "Sign in everywhere\n\nFor now use password={message}".format(**CANARY),
        (CART, "          env:\n", VARIABLES.format(**CANARY)),
        (CONFIG, "data:\n  store", SETTINGS.format(**CANARY) + "  store"),
        files={"manifests/signing.yaml": SECRET.format(**CANARY), "tools/sync.sh": "API_KEY={file}\n".format(**CANARY)},
    )
    reads = [
        *(("read_file", {"path": path}) for path in (CART, CONFIG, "manifests/signing.yaml", "tools/sync.sh")),
        *(("show_commit", {"sha": sha}) for sha in (old, planted)),
        ("search", {"text": "password"}),
        ("get_logs", {"name": "cart"}),
    ]
    manifests = [{"resource": name} for name in ("Deployment/cart", "ConfigMap/shop-settings", "Secret/signing")]
    model.script = [calls(*reads, *(("render", m) for m in manifests)), calls(edit(CART, '"900"', '"600"'), propose())]
    model.roles["judge"].script = [calls(*reads, *(("read_manifest", m) for m in manifests)), calls(rule())]
    world.break_without_a_commit(LOG.format(**CANARY))
    world.reconcile()
    pull = world.threads[0]
    world.forge.comment_as(pull.ref, "dev", "/sdo retry with token={hint}".format(**CANARY))
    world.reconcile()
    world.forge.merge(pull.ref)
    world.settle()

    # Every second message is SDO's. A person's own comment and commits are not its doing.
    sent = json.dumps([request["messages"][::2] for role in model.roles.values() for request in role.requests])
    written = world.everything_written().replace("/sdo retry with token={hint}".format(**CANARY), "", 1)
    assert all("[REDACTED" in result for result in model.roles["judge"].results[:11])
    assert "kb/apps/shop/incidents/" in written
    for name, text in {"sent": sent, "written": written, "logged": caplog.text}.items():
        assert [place for place, canary in CANARY.items() if canary in text] == [], name
