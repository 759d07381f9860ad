image:
  repository: "%%IMG_REPO%%/%%IMG_PREFIX%%owl"
  tag: 1.4.0
