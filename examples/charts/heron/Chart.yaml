#!BuildTag: heron-chart:1.2.0_up0.4.0
apiVersion: v2
name: heron
description: Installs the Heron bootstrap provider
version: 1.2.0+up0.4.0
appVersion: 0.4.0
