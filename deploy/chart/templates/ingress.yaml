{{- if .Values.ingress.enabled -}}
{{- $host := required "ingress.host must be the host that GitHub sends webhooks to." .Values.ingress.host -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "chartwright.name" . }}
  labels:
    {{- include "chartwright.labels" . | nindent 4 }}
  {{- with .Values.ingress.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  {{- with .Values.ingress.className }}
  ingressClassName: {{ . | quote }}
  {{- end }}
  {{- with .Values.ingress.tlsSecret }}
  tls:
    - hosts: [{{ $host | quote }}]
      secretName: {{ . | quote }}
  {{- end }}
  rules:
    - host: {{ $host | quote }}
      http:
        paths:
          {{- range $forge := list "github" "gitea" }}
          - path: /api/{{ $forge }}/webhooks
            pathType: Exact
            backend:
              service:
                name: {{ include "chartwright.name" $ }}
                port:
                  name: http
          {{- end }}
{{- end }}
