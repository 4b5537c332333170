apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: axhub-hub-sympozium, namespace: axhub-servers}
rules:
  - {apiGroups: [sympozium.ai], resources: [mcpservers], verbs: [get, list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: axhub-hub-sympozium, namespace: axhub-servers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: axhub-hub-sympozium}
subjects: [{kind: ServiceAccount, name: hub, namespace: axhub}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: axhub-operator-sympozium, namespace: axhub-servers}
rules:
  - {apiGroups: [sympozium.ai], resources: [mcpservers], verbs: [get, list, watch]}
  - {apiGroups: [sympozium.ai], resources: [mcpservers/status], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: axhub-operator-sympozium, namespace: axhub-servers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: axhub-operator-sympozium}
subjects: [{kind: ServiceAccount, name: operator, namespace: axhub}]
