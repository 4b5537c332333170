# A stdio server that the operator runs. The image and the addresses are made up.
apiVersion: axhub.dev/v1alpha1
kind: MCPServer
metadata: {name: tracker, namespace: axhub-servers}
spec:
  transportType: stdio
  toolsPrefix: tracker
  categoryKey: common
  deployment:
    image: registry.invalid/tracker-mcp:1.0
    cmd: /usr/local/bin/tracker-mcp
    secretRefs: [{name: tracker-login}]
---
# Its way out.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: tracker, namespace: axhub-servers}
spec:
  podSelector: {matchLabels: {axhub.dev/server: tracker}}
  policyTypes: [Egress]
  egress:
    - to: [{ipBlock: {cidr: 192.0.2.10/32}}]
      ports: [{port: 443}]
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
---
# One that someone else runs. Its host must be in AXHUB_KUBERNETES_ALLOWED_HOSTS.
apiVersion: axhub.dev/v1alpha1
kind: MCPServer
metadata: {name: wiki, namespace: axhub-servers}
spec:
  transportType: http
  url: https://wiki.example.invalid/mcp
  bearerToken: {name: wiki-login}
  toolsPrefix: wiki
  categoryKey: common
