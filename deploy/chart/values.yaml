image:
  # Where you pushed the image that deploy/Dockerfile builds.
  repository: chartwright
  # The chart's appVersion, if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# A Secret of yours with APP_ID, PRIVATE_KEY and WEBHOOK_SECRET; for Gitea, with GITEA_URL, GITEA_TOKEN
# and WEBHOOK_SECRET. Each of its keys becomes a variable.
existingSecret: chartwright

# Settings that are no secret, such as LOG_LEVEL or GHE_HOST.
env: {}

redis:
  # The queue is in Redis, whose REDIS_URL is in the Secret. No volume is claimed then.
  enabled: false

# More than one needs Redis.
replicas: 1

# The embedded queue and the clones.
persistence:
  size: 10Gi
  # The cluster's default, if empty.
  storageClass: ""

# Only the webhook's path is exposed, not the probes or the metrics.
ingress:
  enabled: false
  className: ""
  host: ""
  tlsSecret: ""
  annotations: {}

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  labels: {}

# The server gives its running jobs 10 seconds, and exits within 15.
terminationGracePeriodSeconds: 30

# Rehearsals need 1.5 GB more than this limit, unless CHARTWRIGHT_REHEARSAL_MB says otherwise.
resources:
  requests:
    cpu: 100m
    memory: 256Mi
  limits:
    memory: 2Gi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile:
    type: RuntimeDefault

podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}

# For your own templates, or a private certificate authority.
extraVolumes: []
extraVolumeMounts: []
