url: https://github.com/example/cluster-api-provider-kite/releases/download/v1.0.0/kite-1.0.0.tgz
version: 0.3.0
