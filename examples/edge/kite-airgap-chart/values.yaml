image:
  repository: "%%IMG_REPO%%/kite"
  tag: v1.0.0
