apiVersion: v2
name: chartwright
description: The GitHub App that keeps Helm charts in step with the projects they package
type: application
version: 0.2.0
appVersion: 0.2.0
