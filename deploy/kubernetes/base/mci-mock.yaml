# Made-up customers. Remove it before real data: it shows what it has received.
apiVersion: apps/v1
kind: Deployment
metadata: {name: mci-mock, namespace: axhub}
spec:
  selector: {matchLabels: {app: mci-mock}}
  template:
    metadata: {labels: {app: mci-mock}}
    spec:
      automountServiceAccountToken: false
      containers:
        - name: main
          image: axhub/pod
          args: [mci-mock, --host, 0.0.0.0, --port, "8070"]
          startupProbe: {httpGet: {path: /healthz, port: 8070}, periodSeconds: 2, failureThreshold: 90}
          livenessProbe: {httpGet: {path: /healthz, port: 8070}, timeoutSeconds: 5}
          readinessProbe: {httpGet: {path: /healthz, port: 8070}, timeoutSeconds: 5}
          resources: {requests: {cpu: 50m, memory: 128Mi}, limits: {memory: 256Mi}}
---
apiVersion: v1
kind: Service
metadata: {name: mci-mock, namespace: axhub}
spec:
  selector: {app: mci-mock}
  ports: [{port: 8070}]
