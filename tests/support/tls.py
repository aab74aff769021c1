"""Certificates for loopback, and nginx in front of a ledger."""

import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import trustme

from tests.support.needs import need
from tests.support.postgres import free_port
from tests.support.process import eventually

_NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr;
events {{}}
http {{
  access_log off; client_body_temp_path body; proxy_temp_path proxy;
  fastcgi_temp_path unused; uwsgi_temp_path unused; scgi_temp_path unused;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate server.pem; ssl_certificate_key server.pem;
    location /ledger/ {{ proxy_pass {ledger}/; proxy_http_version 1.1; proxy_set_header Host $http_host; }}
    location = /chat {{ default_type text/html; return 200 '<iframe style="width:420px;height:800px"></iframe>'; }}
  }}
}}
"""


def certify(folder):
    """Writes server.pem, and the ca.pem that vouches for it."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(folder / "ca.pem")
    authority.issue_cert("127.0.0.1", "localhost").private_key_and_cert_chain_pem.write_to_path(folder / "server.pem")


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def listening(command, port, **options):
    with subprocess.Popen(command, **options) as process:
        try:
            eventually(lambda: process.poll() is not None or _listens(port))
            assert process.poll() is None
            yield process
        finally:
            process.terminate()


@contextmanager
def https_proxy(folder, ledger, port=None):
    """Serves the ledger under /ledger, and a page with one frame at /chat. Gives the ledger's public address."""
    nginx, port = need(shutil.which("nginx") or shutil.which("/usr/sbin/nginx"), "nginx"), port or free_port()
    certify(folder)
    (folder / "nginx.conf").write_text(_NGINX.format(port=port, ledger=ledger))
    with listening([nginx, "-p", folder, "-c", "nginx.conf", "-e", "stderr"], port):
        yield f"https://127.0.0.1:{port}/ledger"
