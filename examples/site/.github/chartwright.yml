upstreams:
  heron:
    github: example/heron-provider
    updates:
      - text: images.txt
        match: "heron/manager:{{tag}}"
