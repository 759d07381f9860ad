releaseSeries:
  - { major: 1, minor: 0, contract: v1beta1 }
