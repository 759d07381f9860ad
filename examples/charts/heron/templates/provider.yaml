apiVersion: operator.cluster.x-k8s.io/v1alpha2
kind: BootstrapProvider
metadata:
  name: heron
  namespace: heron-system
spec:
  version: {{ .Values.provider.version | quote }}
  fetchConfig:
    selector:
      matchLabels:
        provider-components: heron-bootstrap
