#!BuildTag: heron-airgap-chart:1.2.0
#!BuildTag: heron-airgap-chart:1.2.0-%RELEASE%
apiVersion: v2
name: heron-airgap
description: The Heron provider's manifests, for clusters with no network
version: 1.2.0
