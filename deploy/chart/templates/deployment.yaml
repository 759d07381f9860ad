{{- if and (gt (int .Values.replicas) 1) (not .Values.redis.enabled) }}
{{- fail "The embedded queue serves one replica. Put REDIS_URL in the Secret and set redis.enabled." }}
{{- end }}
{{- $secret := required "existingSecret must name the Secret with the App's keys." .Values.existingSecret -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ include "chartwright.name" . }}
  labels:
    {{- include "chartwright.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  strategy:
    {{- /* One process holds the embedded queue, so the old pod must go first. */}}
    type: {{ .Values.redis.enabled | ternary "RollingUpdate" "Recreate" }}
    {{- if .Values.redis.enabled }}
    {{- /* The defaults, spelled out: Helm 4 removes only what it has set, and Recreate forbids them. */}}
    rollingUpdate:
      maxSurge: 25%
      maxUnavailable: 25%
    {{- end }}
  selector:
    matchLabels:
      {{- include "chartwright.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "chartwright.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      automountServiceAccountToken: false
      {{- /* A Service's links would be variables named CHARTWRIGHT_…, like our settings. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- range $key, $value := pick .Values "imagePullSecrets" "nodeSelector" "tolerations" "affinity" }}
      {{- with $value }}
      {{ $key }}:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- end }}
      containers:
        - name: chartwright
          image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          envFrom:
            - secretRef:
                name: {{ $secret | quote }}
          env:
            {{- $fixed := dict "PORT" "3000" "CHARTWRIGHT_DATA" "/data" }}
            {{- range $name, $value := merge $fixed .Values.env }}
            - name: {{ $name | quote }}
              value: {{ $value | quote }}
            {{- end }}
            {{- if .Values.redis.enabled }}
            {{- /* By name, so that no pod starts with a queue of its own if the key is missing. */}}
            - name: REDIS_URL
              valueFrom:
                secretKeyRef:
                  name: {{ $secret | quote }}
                  key: REDIS_URL
            {{- end }}
          ports:
            - name: http
              containerPort: 3000
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 30
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
            - name: tmp
              mountPath: /tmp
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
      volumes:
        - name: data
          {{- if .Values.redis.enabled }}
          emptyDir: {}
          {{- else }}
          persistentVolumeClaim:
            claimName: {{ include "chartwright.name" . }}
          {{- end }}
        - name: tmp
          emptyDir: {}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
