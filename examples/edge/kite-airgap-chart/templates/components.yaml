apiVersion: v1
kind: ConfigMap
metadata:
  name: v1.0.0
  labels:
    provider-components: kite
data:
  components: |
    apiVersion: apps/v1
    kind: Deployment
    metadata:
      name: kite-manager
      labels:
        cluster.x-k8s.io/provider: infrastructure-kite
    spec:
      template:
        spec:
          containers:
            - name: manager
              image: ghcr.io/example/cluster-api-provider-kite:v1.0.0
  metadata: |
    releaseSeries:
      - { major: 1, minor: 0, contract: v1beta1 }
