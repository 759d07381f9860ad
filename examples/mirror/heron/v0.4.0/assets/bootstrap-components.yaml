apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.16.1
  name: heronconfigs.bootstrap.example.org
spec:
  group: bootstrap.example.org
  names:
    kind: HeronConfig
    plural: heronconfigs
  scope: Namespaced
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                nodeName:
                  description: The node's name, such as {{ .machine.name }}.
                  type: string
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: heron-manager
rules:
  - apiGroups: [bootstrap.example.org]
    resources: [heronconfigs]
    verbs: [get, list, watch, update]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: heron-manager
  namespace: heron-system
spec:
  selector:
    matchLabels:
      app: heron
  template:
    metadata:
      labels:
        app: heron
    spec:
      containers:
        - name: manager
          image: registry.example.org/heron/manager:v0.4.0
          args:
            - --diagnostics-address=${HERON_DIAGNOSTICS:=:8443}
