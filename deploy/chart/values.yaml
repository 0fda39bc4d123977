# SDO's ServiceAccount, in the release's namespace.
serviceAccount: sdo

production:
  # Lets SDO read this cluster. Turn it off in a cluster that holds only the pool.
  enabled: true
  # Further API groups that SDO may read, for your applications' custom resources.
  apiGroups: []

pool:
  enabled: true
  # The namespaces are PREFIX-1 to PREFIX-SIZE, and PREFIX-witness. Each holds one rehearsal at a time.
  prefix: sdo-rehearsal
  size: 2
  # Runs the canary and the checks. Any image with Python 3.11 or later as `python3` will do.
  image: docker.io/library/python:3.13-alpine
  # Of each namespace. Memory is also the limit of a container that sets none.
  quota:
    cpu: "4"
    memory: 8Gi
    storage: 50Gi
    pods: 40
    claims: 10
  # So that a rehearsal preempts nothing. If the cluster has a default PriorityClass, give its value.
  maxPriority: 0
  # The classes that a claim may use. Name only those that provision a new volume and delete it afterwards.
  storageClasses: []
  # The cluster's DNS servers, as NetworkPolicy peers. Add an ipBlock for a node-local cache.
  dns:
    - namespaceSelector:
        matchLabels: {kubernetes.io/metadata.name: kube-system}
      podSelector:
        matchLabels: {k8s-app: kube-dns}
