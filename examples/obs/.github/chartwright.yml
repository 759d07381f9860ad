# An Open Build Service project: the RPM, the image built from it and the chart move together.
upstreams:
  owl:
    github: acme/owl
    updates:
      - appVersion: owl-chart
      - value: owl-chart/values.yaml
        path: image.tag
      - obs: owl
      - text: owl-image/Dockerfile
        match: "%%IMG_PREFIX%%owl:{{version}}"
