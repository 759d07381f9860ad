#!BuildTag: %%CHART_PREFIX%%owl:%%CHART_MAJOR%%.0.3_up1.4.0
#!BuildTag: %%CHART_PREFIX%%owl:%%CHART_MAJOR%%.0.3_up1.4.0-%RELEASE%
apiVersion: v2
name: owl
version: "%%CHART_MAJOR%%.0.3+up1.4.0"
appVersion: 1.4.0
