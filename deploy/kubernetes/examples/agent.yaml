# An agent that gets its tools from the bridge beside it. Only the bridge holds the API key.
apiVersion: v1
kind: Namespace
metadata:
  name: agents
  labels:
    axhub.dev/hub-client: "true"
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: claims-agent, namespace: agents}
spec:
  selector: {matchLabels: {app: claims-agent}}
  template:
    metadata: {labels: {app: claims-agent}}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      initContainers:
        - name: bridge
          # A sidecar: it starts before the agent, and stops after it.
          restartPolicy: Always
          image: registry.invalid/axhub/pod:0.1.0
          args: [bridge, --listen, "127.0.0.1:8765"]
          env:
            - name: AXHUB_URL
              value: http://hub.axhub.svc:8081
            - name: AXHUB_API_KEY
              valueFrom: {secretKeyRef: {name: claims-agent, key: AXHUB_API_KEY}}
          # The kubelet cannot reach the Pod's loopback.
          startupProbe:
            exec: {command: [python, /opt/healthcheck.py, "8765", /healthz]}
            timeoutSeconds: 5
            periodSeconds: 2
            failureThreshold: 60
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 256Mi}}
          securityContext: &locked-down
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
      containers:
        - name: agent
          image: registry.invalid/your-agent:1.0
          env: [{name: MCP_URL, value: "http://127.0.0.1:8765/mcp"}]
          resources: {requests: {cpu: 100m, memory: 256Mi}, limits: {memory: 512Mi}}
          securityContext: *locked-down
---
# Add the address of the agent's own model.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: claims-agent, namespace: agents}
spec:
  podSelector: {matchLabels: {app: claims-agent}}
  policyTypes: [Ingress, Egress]
  egress:
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: axhub}}
          podSelector: {matchLabels: {app: hub}}
      ports: [{port: 8081}]
    - to:
        - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kube-system}}
          podSelector: {matchLabels: {k8s-app: kube-dns}}
      ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
