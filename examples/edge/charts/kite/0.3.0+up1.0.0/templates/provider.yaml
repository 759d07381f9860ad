apiVersion: operator.cluster.x-k8s.io/v1alpha2
kind: InfrastructureProvider
metadata:
  name: kite
  namespace: {{ .Values.namespace }}
spec:
  version: {{ .Chart.AppVersion }}
  deployment:
    replicas: {{ .Values.replicas }}
