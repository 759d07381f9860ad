provider:
  # Must be the name of the air-gap chart's ConfigMap.
  version: "v0.4.0"
