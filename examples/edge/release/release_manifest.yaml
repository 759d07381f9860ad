apiVersion: lifecycle.suse.com/v1alpha1
kind: ReleaseManifest
metadata:
  name: edge
spec:
  components:
    workloads:
      helm:
        - releaseName: kite-airgap
          chart: "%%CHART_REPO%%/%%CHART_PREFIX%%kite-airgap"
          version: "%%CHART_MAJOR%%.0.2"
