"""A three-level tree of stand-in steps, and a receiver of callbacks, for the tests of the scheduler's promises."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from standardwebhooks import Webhook, WebhookVerificationError

from tests.cluster import Cluster, eventually, free_port

SECRET = "whsec_c2l4dGVlbiBieXRlcyBvZiBzZWNyZXQgYW5kIG1vcmU="

TOPOLOGY = """
hosts: {HOSTS}
callbacks:
  erp: {url: "RECEIVER", secret: "${HOOK_SECRET}"}
  xml: {url: "RECEIVER", secret: "${HOOK_SECRET}", format: xml}
devices:
  floor:
    host: MIDDLE
    flows:
      steps:
        stages: &steps
          - {name: first, call: "faulty:misbehave", with: {cues: CUES, stage: first}}
          - {name: second, call: "faulty:misbehave", with: {cues: CUES, stage: second}}
          - {name: third, call: "faulty:misbehave", with: {cues: CUES, stage: third}}
    devices:
      worker: {function: custom, slots: SLOTS, memory: 200, host: BOTTOM}
      probe: {function: probe, slots: 1, host: BOTTOM}
flows:
  steps: *steps
  nested: [{run: steps, per: 1 input}]
  hasty: [{call: "faulty:misbehave", with: {cues: CUES, stage: second}, timeout: 1s}]
  probe: {params: {sleep: {}}, stages: [{run: probe, with: {sleep: $sleep}}]}
"""


class Receiver(ThreadingHTTPServer):
    """Keeps the callbacks whose signature is right. While `down`, it answers 503."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/hook"
        self.heard, self.refused, self.missigned, self.down = [], 0, 0, False
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def about(self, job):
        return [(key, json.loads(body)) for key, body in self.heard if job["id"] in body]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        length = int(self.headers.get("content-length", -1))
        if len(content := self.rfile.read(max(length, 0))) != length:
            return  # The controller was killed while it sent this.
        body = content.decode()
        try:
            Webhook(SECRET).verify(body, dict(self.headers), json_parse=False)
        except WebhookVerificationError:
            self.server.missigned += 1
            raise
        if down := self.server.down:
            self.server.refused += 1
        else:
            self.server.heard.append((self.headers["webhook-id"], body))
        self.send_response(503 if down else 204)
        self.end_headers()

    def log_message(self, *_):
        pass


class Rig(Cluster):
    """With `apart`, each level is a process of its own. `more` is added to the topology."""

    def __init__(self, folder, options=(), apart=False, slots=2, more="", env=None):
        self.receiver, self.cues, self.apart = Receiver(), folder / "cues", apart
        self.cues.mkdir(parents=True)
        hosts = ", ".join(f"{host}: {{address: '127.0.0.1:{free_port()}'}}" for host in ("main", "middle"))
        fields = {"HOSTS": hosts if apart else "", "RECEIVER": self.receiver.url, "CUES": self.cues, "SLOTS": slots}
        fields |= {"MIDDLE": "middle" if apart else "main", "BOTTOM": "bottom" if apart else "main"}
        topology = TOPOLOGY + more
        for name, value in fields.items():
            topology = topology.replace(name, str(value))
        (folder / "faulty.py").write_bytes(Path(__file__).with_name("faulty.py").read_bytes())
        super().__init__(folder, topology, options, {"HOOK_SECRET": SECRET} | (env or {}))

    def __enter__(self):
        super().__enter__()
        for host in ("middle", "bottom") if self.apart else ():
            self.join(host)
        self.all_ready()
        return self

    def __exit__(self, *_):
        super().__exit__()
        self.receiver.shutdown()
        self.receiver.server_close()

    def send(self, flow, *names, **params):
        return self.run(flow, *((name, name.encode()) for name in names), **params)

    def ran(self, name):
        """The stages that have begun on a document, in order."""
        log = self.cues / name
        return log.read_text().split()[::2] if log.exists() else []

    def hanging(self, name, times=1):
        """Wait until a document is in its second stage, and return that engine's process id."""
        eventually(lambda: self.ran(name).count("second") >= times)
        return int((self.cues / name).read_text().split()[-1])

    def release(self, name):
        (self.cues / f"{name}.go").touch()
