apiVersion: v2
appVersion: v1.0.0
name: kite
version: 0.3.0+up1.0.0
