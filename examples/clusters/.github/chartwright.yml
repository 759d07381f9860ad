upstreams:
  heron:
    github: example/heron-provider
    updates:
      - value: staging/heron.yaml
        path: spec.version
      - value: production/heron.yaml
        path: spec.version
rules:
  - match: { paths: "production/**" }
    after: { paths: "staging/**", for: 2d }
