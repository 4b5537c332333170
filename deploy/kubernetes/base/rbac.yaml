# Neither account has a right in `axhub`, or across the cluster, and neither can list Secrets.
apiVersion: v1
kind: ServiceAccount
metadata: {name: hub, namespace: axhub}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: operator, namespace: axhub}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: axhub-hub, namespace: axhub-servers}
rules:
  - {apiGroups: [axhub.dev], resources: [mcpservers], verbs: [get, list]}
  - {apiGroups: [""], resources: [secrets, services], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: axhub-hub, namespace: axhub-servers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: axhub-hub}
subjects: [{kind: ServiceAccount, name: hub, namespace: axhub}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: axhub-operator, namespace: axhub-servers}
rules:
  - {apiGroups: [axhub.dev], resources: [mcpservers], verbs: [get, list, watch]}
  - {apiGroups: [axhub.dev], resources: [mcpservers/status], verbs: [update]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, create, update, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get, create]}
  - {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: axhub-operator, namespace: axhub-servers}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: axhub-operator}
subjects: [{kind: ServiceAccount, name: operator, namespace: axhub}]
