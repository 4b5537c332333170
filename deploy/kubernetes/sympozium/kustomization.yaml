# Lets a Sympozium file be applied as it is. Not for a cluster that runs Sympozium: this would
# replace its CRD.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources: [crd.yaml, rbac.yaml]
configMapGenerator:
  - name: axhub-cluster
    namespace: axhub
    behavior: merge
    literals: [AXHUB_KUBERNETES_SYMPOZIUM=true]
