apiVersion: apps/v1
kind: Deployment
metadata: {name: operator, namespace: axhub}
spec:
  # One at a time: there is no leader election.
  strategy: {type: Recreate}
  selector: {matchLabels: {app: operator}}
  template:
    metadata: {labels: {app: operator}}
    spec:
      serviceAccountName: operator
      containers:
        - name: main
          image: axhub/hub
          args: [operator, --host, 0.0.0.0, --port, "8080"]
          envFrom: [{configMapRef: {name: axhub-cluster}}]
          startupProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8080}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: 8080}, timeoutSeconds: 5}
          resources: {requests: {cpu: 50m, memory: 192Mi}, limits: {memory: 512Mi}}
