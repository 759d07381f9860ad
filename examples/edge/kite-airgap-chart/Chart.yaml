#!BuildTag: %%CHART_PREFIX%%kite-airgap:%%CHART_MAJOR%%.0.2
apiVersion: v2
name: kite-airgap
version: "%%CHART_MAJOR%%.0.2"
