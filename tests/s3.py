"""An S3 server of the tests' own, on loopback. Clients get its address and static keys, and so look for no others."""

import subprocess
import sys
import uuid
from functools import partial

import httpx
from obstore.store import S3Store

from tests.cluster import eventually, free_port

ACCESS_KEY, SECRET_KEY, REGION = "test-access-key", "test-secret-key", "us-east-1"
_OBJECT_LOCK = """<ObjectLockConfiguration>
    <ObjectLockEnabled>Enabled</ObjectLockEnabled>
    <Rule><DefaultRetention><Mode>COMPLIANCE</Mode><Days>1</Days></DefaultRetention></Rule>
</ObjectLockConfiguration>"""


class S3:
    """It keeps everything in memory, so it is empty again after `stop` and `start`."""

    def __init__(self):
        self.port = free_port()
        self.endpoint = f"http://127.0.0.1:{self.port}"
        self.env = {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_REGION": REGION,
            "AWS_ALLOW_HTTP": "true",
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        command = [sys.executable, "-m", "moto.server", "--host", "127.0.0.1", "--port", str(self.port)]
        self._process = subprocess.Popen(command, env=self.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        eventually(self._answers)

    def stop(self):
        self._process.kill()
        self._process.wait()

    def new_bucket(self, locked=False):
        """A `locked` one keeps every object for a day, by Object Lock."""
        name = f"bucket-{uuid.uuid4().hex[:12]}"
        put = partial(httpx.put, timeout=60, trust_env=False)
        headers = {"x-amz-bucket-object-lock-enabled": "true"} if locked else {}
        put(f"{self.endpoint}/{name}", headers=headers).raise_for_status()
        if locked:
            put(f"{self.endpoint}/{name}?object-lock", content=_OBJECT_LOCK).raise_for_status()
        return name

    def client(self, bucket):
        keys = {"access_key_id": ACCESS_KEY, "secret_access_key": SECRET_KEY}
        return S3Store(bucket, endpoint=self.endpoint, region=REGION, client_options={"allow_http": True}, **keys)

    def place(self, bucket, **more):
        """A source or target, as a topology declares it."""
        keys = {"access-key": ACCESS_KEY, "secret-key": SECRET_KEY}
        return {"type": "s3", "bucket": bucket, "endpoint": self.endpoint, "region": REGION, **keys, **more}

    def _answers(self):
        assert self._process.poll() is None, "the S3 server has ended"
        try:
            return httpx.get(f"{self.endpoint}/moto-api/", trust_env=False).status_code
        except httpx.TransportError:
            return None
