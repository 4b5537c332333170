"""A real nginx with its default buffering, in front of one or more hubs."""

import socket
import subprocess
from contextlib import contextmanager

from tests.support.programs import free_port, require, wait_until

_CONFIG = """
daemon off;
master_process off;
pid {folder}/nginx.pid;
events {{}}
http {{
  access_log off;
  {temporary_paths}
  upstream hubs {{ {servers} }}
  server {{
    listen 127.0.0.1:{port};
    location / {{
      proxy_pass http://hubs;
      proxy_http_version 1.1;
      proxy_set_header Host $http_host;
      proxy_read_timeout {read_timeout}s;
    }}
  }}
}}
"""


@contextmanager
def nginx(folder, *urls, read_timeout=60):
    """Yields its URL. Requests go to the hubs in turn."""
    port, config = free_port(), folder / "nginx.conf"
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    config.write_text(
        _CONFIG.format(
            folder=folder,
            port=port,
            read_timeout=read_timeout,
            servers=" ".join(f"server {url.partition('//')[2]} fail_timeout=1s;" for url in urls),
            temporary_paths=" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds),
        )
    )

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    command = [require("nginx", "/usr/sbin"), "-c", config, "-e", folder / "nginx.log"]
    with subprocess.Popen(command) as process:
        try:
            wait_until(listens, "nginx listens")
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()
