"""A model on loopback that plays a script, in the dialects of OpenAI's two APIs and of Gemini's."""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

# What every reply is said to use. The cached tokens are among the input, and the reasoning among the output.
INPUT, CACHED, OUTPUT, REASONING = 100, 40, 10, 3


@dataclass
class Call:
    tool: str
    arguments: dict
    namespace: str | None = None


class ScriptedModel(ThreadingHTTPServer):
    """Each request takes a step: a text, a `Call`, or an HTTP status. The last step repeats."""

    def __init__(self, *steps):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.steps, self.requests = steps, []
        self.on_request = lambda: None
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def close(self):
        self.shutdown()
        self.server_close()

    def step_for(self, request):
        self.requests.append(request)
        self.on_request()
        return self.steps[min(len(self.requests), len(self.steps)) - 1]

    @property
    def heard(self):
        return json.dumps(self.requests)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        step, name = self.server.step_for(request), f"step_{len(self.server.requests)}"
        if isinstance(step, int):
            self.reply(step, "application/json", json.dumps({"error": {"code": step, "message": "Scripted refusal"}}))
        elif self.path.endswith("/responses"):
            self.stream(_responses(step, name))
        elif "GenerateContent" in self.path:
            self.stream([_gemini(step)])
        elif request.get("stream"):
            self.stream([_chat(step, name, "delta")])
        else:
            self.reply(200, "application/json", json.dumps(_chat(step, name, "message")))

    def stream(self, events):
        self.reply(200, "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events))

    def reply(self, status, kind, body):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(body.encode())))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _responses(step, name):
    if isinstance(step, Call):
        item = {"type": "function_call", "call_id": name, "name": step.tool, "namespace": step.namespace}
        item["arguments"] = json.dumps(step.arguments)
    else:
        item = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": step}]}
    usage = {
        "input_tokens": INPUT,
        "input_tokens_details": {"cached_tokens": CACHED},
        "output_tokens": OUTPUT,
        "output_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": INPUT + OUTPUT,
    }
    return [
        {"type": "response.created", "response": {"id": name}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": name, "usage": usage}},
    ]


def _chat(step, name, key):
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        message = {"tool_calls": [{"index": 0, "id": name, "type": "function", "function": function}]}
    else:
        message = {"content": step}
    reason = "tool_calls" if isinstance(step, Call) else "stop"
    usage = {
        "prompt_tokens": INPUT,
        "prompt_tokens_details": {"cached_tokens": CACHED},
        "completion_tokens": OUTPUT,
        "completion_tokens_details": {"reasoning_tokens": REASONING},
        "total_tokens": INPUT + OUTPUT,
    }
    choice = {"index": 0, key: {"role": "assistant", **message}, "finish_reason": reason}
    return {"id": name, "choices": [choice], "usage": usage}


def _gemini(step):
    part = {"functionCall": {"name": step.tool, "args": step.arguments}} if isinstance(step, Call) else {"text": step}
    usage = {
        "promptTokenCount": INPUT,
        "cachedContentTokenCount": CACHED,
        "candidatesTokenCount": OUTPUT - REASONING,
        "thoughtsTokenCount": REASONING,
        "totalTokenCount": INPUT + OUTPUT,
    }
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    return {"candidates": [candidate], "usageMetadata": usage}
