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
          image: ghcr.io/example/cluster-api-provider-kite:v1.1.0
