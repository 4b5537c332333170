"""A real kube-apiserver and etcd on loopback. No controller or kubelet runs, and so no Pod."""

import json
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

import yaml
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec

from scripts.kubernetes_programs import PROGRAMS
from tests.support.programs import free_port, require, wait_until


class ApiServer:
    def __init__(self, folder, url, process):
        self.folder, self.url, self.process = folder, url, process

    def kubeconfig(self, who, token=None):
        """For a service account of the `axhub` namespace, unless a token is given."""
        token = token or self.kubectl("create", "token", who, "-n", "axhub").strip()
        cluster = {"server": self.url, "certificate-authority": f"{self.folder}/apiserver.crt"}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": who, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": who}}],
            "current-context": "test",
        }
        (path := self.folder / f"{who}.kubeconfig").write_text(yaml.safe_dump(config))
        return str(path)

    def attempt(self, *words, given=None):
        own = [f"--kubeconfig={self.folder}/admin.kubeconfig", f"--cache-dir={self.folder}/cache"]
        text = given if given is None or isinstance(given, str) else json.dumps(given)
        command = [require("kubectl", PROGRAMS), *own, *words]
        return subprocess.run(command, input=text, capture_output=True, encoding="utf-8")

    def kubectl(self, *words, given=None):
        done = self.attempt(*words, given=given)
        assert done.returncode == 0, done.stderr
        return done.stdout


@contextmanager
def api_server(folder):
    etcd, apiserver = require("etcd", PROGRAMS), require("kube-apiserver", PROGRAMS)
    require("kubectl", PROGRAMS)
    store, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token = free_port(), secrets.token_hex()
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    (key := folder / "accounts.key").write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(
            serialization.Encoding.PEM,
            serialization.PrivateFormat.TraditionalOpenSSL,
            serialization.NoEncryption(),
        )
    )
    with ExitStack() as stack:

        def start(program, **options):
            words = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
            log = stack.enter_context((folder / "log").open("a"))
            process = stack.enter_context(subprocess.Popen([program, *words], stderr=log))
            stack.callback(process.kill)
            return process

        start(
            etcd,
            data_dir=folder / "etcd",
            listen_client_urls=store,
            advertise_client_urls=store,
            listen_peer_urls=peer,
            initial_advertise_peer_urls=peer,
            initial_cluster=f"default={peer}",
        )
        process = start(
            apiserver,
            etcd_servers=store,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=port,
            cert_dir=folder,
            endpoint_reconciler_type="none",
            service_cluster_ip_range="10.96.0.0/24",
            token_auth_file=folder / "tokens.csv",
            authorization_mode="RBAC",
            enable_admission_plugins="OwnerReferencesPermissionEnforcement",
            service_account_issuer="https://issuer.invalid",
            service_account_key_file=key,
            service_account_signing_key_file=key,
        )
        server = ApiServer(folder, f"https://127.0.0.1:{port}", process)
        server.kubeconfig("admin", token)

        def is_ready():
            assert process.poll() is None, (folder / "log").read_text()[-2000:]
            is_up = "Serving securely" in (folder / "log").read_text()
            return is_up and server.attempt("get", "--raw", "/readyz").returncode == 0

        wait_until(is_ready, "the API server is ready")
        yield server
