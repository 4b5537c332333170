apiVersion: v1
kind: Namespace
metadata:
  name: axhub
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
# Outside servers live apart, so that no right here reaches the hub's keys.
apiVersion: v1
kind: Namespace
metadata:
  name: axhub-servers
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: servers, namespace: axhub-servers}
spec:
  hard: {pods: "50", limits.memory: 32Gi}
---
apiVersion: v1
kind: LimitRange
metadata: {name: servers, namespace: axhub-servers}
spec:
  limits:
    - type: Container
      default: {memory: 512Mi}
