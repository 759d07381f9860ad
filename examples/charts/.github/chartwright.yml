upstreams:
  heron:
    github: example/heron-provider
    updates:
      - provider: heron-airgap/templates/bootstrap.yaml
        asset: bootstrap-components.yaml
      - appVersion: heron
      - value: heron/values.yaml
        path: provider.version
publish:
  githubRelease: {}
  index: { url: https://charts.example.com }
