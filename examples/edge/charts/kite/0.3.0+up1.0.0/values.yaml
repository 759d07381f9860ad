namespace: edge-system
replicas: 1
logLevel: info
