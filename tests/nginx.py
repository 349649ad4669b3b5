"""nginx as a reverse proxy with TLS, and a certificate for it."""

import shutil
import socket
import subprocess
from contextlib import contextmanager

from tests.cluster import eventually

CONFIGURATION = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path f; uwsgi_temp_path u; scgi_temp_path s;
  server {
    listen 127.0.0.1:%d ssl;
    ssl_certificate %s;
    ssl_certificate_key %s;
    %s
  }
}
"""


def make_certificate(folder):
    """A new self-signed certificate for this machine, and its key."""
    certificate, key = folder / "certificate.pem", folder / "key.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    names = "-addext", "subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), *names, "-out", certificate, "-keyout", key], check=True, capture_output=True)
    return certificate, key


@contextmanager
def nginx(folder, port, locations):
    """Gives the path of the certificate that clients must trust."""
    certificate, key = make_certificate(folder)
    (folder / "nginx.conf").write_text(CONFIGURATION % (port, certificate, key, locations))
    program = shutil.which("nginx") or "/usr/sbin/nginx"
    with subprocess.Popen([program, "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as process:

        def listening():
            assert process.poll() is None, "nginx did not start"
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        try:
            eventually(listening)
            yield certificate
        finally:
            process.kill()
