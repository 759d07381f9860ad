apiVersion: v1
kind: Service
metadata:
  name: {{ include "chartwright.name" . }}
  labels:
    {{- include "chartwright.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "chartwright.selector" . | nindent 4 }}
  ports:
    - name: http
      port: 80
      targetPort: http
