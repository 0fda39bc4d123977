{{- range include "shop.services" . | fromYaml }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .name }}
spec:
  replicas: {{ .replicas }}
  selector:
    matchLabels:
      {{- include "shop.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "shop.podLabels" . | nindent 8 }}
    spec:
      terminationGracePeriodSeconds: 3
      automountServiceAccountToken: false
      securityContext:
        {{- toYaml .podSecurityContext | nindent 8 }}
      {{- with .serviceAccountName }}
      serviceAccountName: {{ . }}
      {{- end }}
      {{- with .dnsPolicy }}
      dnsPolicy: {{ . }}
      {{- end }}
      {{- with .nodeSelector }}
      nodeSelector:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .waitFor }}
      initContainers:
        - name: wait-for-{{ splitList ":" .waitFor | first }}
          image: {{ include "shop.image" . }}
          args: [-m, shop.wait, {{ quote .waitFor }}]
          resources:
            {{- toYaml .resources | nindent 12 }}
      {{- end }}
      containers:
        - name: {{ .name }}
          image: {{ include "shop.image" . }}
          args: {{ toJson .args }}
          {{- if .port.number }}
          ports:
            - name: {{ .port.name }}
              containerPort: {{ .port.number }}
          {{- end }}
          {{- with include "shop.env" . | trim }}
          env:
            {{- nindent 12 . }}
          {{- end }}
          {{- if .probes.enabled }}
          readinessProbe:
            {{- include "shop.probe" (list .probes.readiness .port.name) | nindent 12 }}
          livenessProbe:
            {{- include "shop.probe" (list .probes.liveness .port.name) | nindent 12 }}
          {{- end }}
          resources:
            {{- toYaml .resources | nindent 12 }}
          {{- with .volumeMounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
      {{- with .volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
