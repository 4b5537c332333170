"""The real `axhub up`, as a process."""

import json
import os
import subprocess
import sys

import httpx

from tests.support import warm
from tests.support.programs import free_port, wait_until
from tests.support.scripted_model import MODEL_NAME
from tests.support.streams import Events

AXHUB = [warm.python(), "-m", "axhub"]
COLD_AXHUB = [sys.executable, "-m", "axhub"]
"""In a new interpreter, for a test of what happens while the command loads."""


def clean_environment(**settings):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("AXHUB_", "OPENROUTER_"))}
    return kept | settings


def model_settings(provider):
    return {
        "AXHUB_MODEL": MODEL_NAME,
        "AXHUB_MODEL_BASE_URL": provider.url,
        "OPENROUTER_API_KEY": "made-up-key",
    }


class System:
    """Use it in a `with`, which waits for the banner and stops everything afterwards."""

    def __init__(self, folder, *options, command=AXHUB, **settings):
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self.data_dir, self._log = folder / "data", folder / "output.log"
        with self._log.open("wb") as log:
            self.process = subprocess.Popen(
                [*command, "up", "--port", str(port), "--data-dir", self.data_dir, *options],
                env=clean_environment(AXHUB_LOG_LEVEL="DEBUG") | settings,
                cwd=folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.http = httpx.Client(base_url=self.url, timeout=60)

    def __enter__(self):
        try:
            wait_until(self._is_ready, "axhub up is ready")
        except BaseException:
            self.__exit__()
            raise
        self.demo = json.loads((self.data_dir / "demo.json").read_bytes())
        return self

    def __exit__(self, *_):
        self.http.close()
        self.process.terminate()
        self.process.wait(60)

    @property
    def pid(self):
        return warm.pid_of(self.process)

    @property
    def output(self):
        return self._log.read_text("utf-8", errors="replace")

    def request(self, who, method, path, **options):
        headers = {"Authorization": f"Bearer {self.demo['keys'][who]}"} | options.pop("headers", {})
        return self.http.request(method, path, headers=headers, **options)

    def chat(self, who, message, **fields):
        body = {"message": message, **fields}
        return Events.parse(self.request(who, "POST", "/api/chat", json=body))

    def mci_requests(self):
        return self.http.get(self.demo["mciUrl"] + "/__admin/requests").json()

    def on_disk(self):
        files = [self._log, *(path for path in self.data_dir.rglob("*") if path.is_file())]
        return b"\n".join(path.read_bytes() for path in files)

    def _is_ready(self):
        assert self.process.poll() is None, self.output
        return "API keys" in self.output
