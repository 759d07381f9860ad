apiVersion: v1
entries:
  kite:
    - apiVersion: v2
      appVersion: v1.0.0
      created: "2026-12-29T06:57:06.7888599Z"
      digest: 950c150c42fd4ca430d0a68dff2cec78665f229aaeebef53c4352c1d6d59c119
      name: kite
      urls:
        - assets/kite/kite-0.3.0+up1.0.0.tgz
      version: 0.3.0+up1.0.0
generated: "2026-12-29T06:57:06.745467839Z"
