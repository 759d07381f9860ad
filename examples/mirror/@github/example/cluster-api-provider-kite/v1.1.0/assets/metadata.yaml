releaseSeries:
  - { major: 1, minor: 0, contract: v1beta1 }
  - { major: 1, minor: 1, contract: v1beta1 }
