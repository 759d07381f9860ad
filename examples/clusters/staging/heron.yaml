apiVersion: operator.cluster.x-k8s.io/v1alpha2
kind: BootstrapProvider
metadata:
  name: heron
  namespace: heron-system
spec:
  version: v0.4.0
