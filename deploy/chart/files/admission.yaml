# The ways out of a namespace that NetworkPolicy, Pod Security and RBAC leave open. Each key becomes a
# ValidatingAdmissionPolicy.
{{- $sdo := printf "system:serviceaccount:%s:%s" .Release.Namespace .Values.serviceAccount }}

services:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [services], operations: [CREATE, UPDATE]}
  validations:
    - expression: object.spec.type == 'ClusterIP'
      message: a rehearsal's Service must be of type ClusterIP
    - expression: "!has(object.spec.externalIPs)"
      message: externalIPs would draw other traffic into a rehearsal

pods:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE]}
  variables:
    - name: containers
      expression: object.spec.containers + object.spec.?initContainers.orValue([])
  validations:
    - expression: >-
        object.spec.?volumes.orValue([]).all(v, has(v.configMap) || has(v.secret) || has(v.emptyDir)
        || has(v.projected) || has(v.downwardAPI) || has(v.persistentVolumeClaim) || has(v.ephemeral) || has(v.image))
      message: the node would mount this volume from outside the rehearsal
    - expression: >-
        variables.containers.all(c,
        [c.?livenessProbe, c.?readinessProbe, c.?startupProbe, c.?lifecycle.?postStart, c.?lifecycle.?preStop].all(p,
        p.?httpGet.?host.orValue('') == '' && p.?tcpSocket.?host.orValue('') == ''))
      message: the node would send a probe or hook with a host outside the rehearsal
    - expression: object.spec.?priority.orValue(0) <= {{ int .Values.pool.maxPriority }}
      message: a rehearsal's pod may not have a priority above the chart's pool.maxPriority
    - expression: >-
        object.metadata.?annotations.orValue({}).all(key, !key.matches('(^|[.])(cni|multus-cni|ovn)[.].*/'))
      message: a rehearsal's pod may not choose its network or address

claims:
  matchConstraints:
    resourceRules:
      - {apiGroups: [""], apiVersions: [v1], resources: [persistentvolumeclaims], operations: [CREATE, UPDATE]}
  matchConditions:
    - name: not-the-binder
      expression: request.operation == 'CREATE' || request.userInfo.username == '{{ $sdo }}'
  validations:
    - expression: >-
        object.spec.?volumeName.orValue('') == (oldObject == null ? '' : oldObject.spec.?volumeName.orValue(''))
        && !has(object.spec.selector) && !has(object.spec.dataSource) && !has(object.spec.dataSourceRef)
      message: a rehearsal's claim may not choose its volume or copy one
    - expression: >-
        object.spec.?storageClassName.orValue('') in {{ toJson .Values.pool.storageClasses }}
        && !('volume.beta.kubernetes.io/storage-class' in object.metadata.?annotations.orValue({}))
      message: a rehearsal's claim may use only the chart's pool.storageClasses

objects:
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        resources: [configmaps, persistentvolumeclaims, secrets, serviceaccounts, services]
        operations: [CREATE, UPDATE, DELETE]
  matchConditions:
    - name: by-sdo
      expression: request.userInfo.username == '{{ $sdo }}'
  validations:
    - expression: "[object, oldObject].all(o, o == null || !('sdo-bot/keep' in o.metadata.?labels.orValue({})))"
      message: what is labelled sdo-bot/keep belongs to the pool's administrator
    # external-dns, Secret replicators, cloud identities and the maker of lasting tokens all take their orders from annotations.
    - expression: >-
        object == null || object.metadata.?annotations.orValue({}).all(key,
        oldObject != null && oldObject.metadata.?annotations[?key] == object.metadata.?annotations[?key])
      message: a controller outside the rehearsal could act on an annotation
