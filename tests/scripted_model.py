"""A Messages API server on loopback that answers from a script. SDO reaches it through the real SDK."""

import json
import re
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def message(*content, stop_reason, input_tokens=1000):
    usage = {"input_tokens": input_tokens, "output_tokens": 50, "cache_read_input_tokens": 200}
    fields = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted", "stop_sequence": None}
    return Answer({**fields, "content": list(content), "stop_reason": stop_reason, "usage": usage})


def calls(*pairs, stop_reason="tool_use", **options):
    blocks = (
        {"type": "tool_use", "id": f"call_{index}", "name": name, "input": arguments}
        for index, (name, arguments) in enumerate(pairs)
    )
    return message(*blocks, stop_reason=stop_reason, **options)


def says(text, stop_reason="end_turn"):
    return message({"type": "text", "text": text}, stop_reason=stop_reason)


def error(status, kind):
    return Answer({"type": "error", "error": {"type": kind, "message": kind}}, status, {"retry-after": "0"})


def edit(path, old, new):
    return "edit_file", {"path": path, "old": old, "new": new}


def propose(title="Point the cart at Redis", **more):
    texts = {"cause": "The cart cannot resolve its Redis host.", "fix": "Use the name of the Service."}
    return "propose", {"title": title, **texts, **more}


def escalate(diagnosis="Redis is down; restart it by hand."):
    return "escalate", {"diagnosis": diagnosis}


def rule(ruling="sound", reason="The address now names a Service that exists."):
    return "rule", {"ruling": ruling, "reason": reason}


class Role:
    """The script's last answer repeats for ever. An answer may be a function, called when its turn comes."""

    def __init__(self, *script):
        self.script, self.requests = list(script), []

    @property
    def briefs(self):
        """The opening of each conversation."""
        return [r["messages"][0]["content"][0]["text"] for r in self.requests if len(r["messages"]) == 1]

    @property
    def results(self):
        """What the tools answered, in order."""
        blocks = (block for request in self.requests for block in request["messages"][-1]["content"])
        return [block["content"] for block in blocks if block["type"] == "tool_result"]

    def next_answer(self, request):
        self.requests.append(request)
        answer = self.script.pop(0) if len(self.script) > 1 else self.script[0]
        return answer() if callable(answer) else answer


class ScriptedModel(ThreadingHTTPServer, Role):
    """It plays the repairer itself, and each other role through `roles`, by the name in "You are the NAME of SDO".

    The judge approves unless told otherwise, and a role with no script refuses.
    """

    def __init__(self):
        ThreadingHTTPServer.__init__(self, ("127.0.0.1", 0), _Handler)
        Role.__init__(self)
        self.url, self.violations = f"http://127.0.0.1:{self.server_port}", []
        refusing = partial(Role, message(stop_reason="refusal"))
        self.roles = defaultdict(refusing, repairer=self, judge=Role(calls(rule())))

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def answer(self, request):
        self.violations += _violations(request["messages"])
        name = re.search(r"You are (?:the|an?) ([\w -]+?) of SDO", json.dumps(request["system"]))[1]
        return self.roles[name].next_answer(request)


def _violations(messages):
    """What the real API would refuse."""
    pending = set()
    for each in messages:
        blocks = each["content"]
        if not blocks or any(block["type"] == "text" and not block["text"].strip() for block in blocks):
            yield "empty content"
        if {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"} != pending:
            yield "tool results do not match the calls"
        pending = {block["id"] for block in blocks if block["type"] == "tool_use"}
    if pending:
        yield "calls without results"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        answer = self.server.answer(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        body = answer.body if isinstance(answer.body, bytes) else json.dumps(answer.body).encode()
        self.send_response(answer.status)
        for name, value in {"Content-Type": "application/json", "Content-Length": len(body), **answer.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
