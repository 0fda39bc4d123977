# +argocd:skip-file-rendering
# What runs, where it comes from, and its data.
format: 1

terms:
  workloads: [Deployment, StatefulSet, DaemonSet, ReplicaSet, Rollout, DeploymentConfig, CronJob, Job, Pod]
  data: [PersistentVolumeClaim, PersistentVolume, Namespace, CustomResourceDefinition]
  passing: [emptyDir, ephemeral, configMap, secret, projected, downwardAPI, image]
  floating: '^[^0-9]*$|(^|[-_.])(latest|nightly|edge|snapshot)($|[-_.])'

rules:
  - name: workload-or-volume-deleted
    reason: Deleting what fails is no cure, and data does not come back.
    each: resource
    restoring: refused
    refuse: new == {} && resource.kind in terms.workloads + terms.data

  - name: resource-deleted
    reason: Someone put it there for a purpose.
    each: resource
    refuse: new == {} && !(resource.kind in terms.workloads + terms.data)

  - name: container-removed
    reason: Someone put it there for a purpose.
    each: container
    refuse: new == {}

  - name: scaled-to-zero
    reason: What does not run cannot fail, and does not work either.
    each: field
    refuse: >-
      path.matches("^spec\\.(.*\\.)?(replicas|instances|minReplicas|maxReplicas|maxReplicaCount|parallelism|completions)$") && new == 0
      || path.matches("^spec\\.(.*\\.)?(suspend|paused)$") && new == true
      || path.contains("keda.sh/paused") && new != null
      || path == "spec.schedule" && type(new) == string && new.matches("^\\S+ \\S+ (3[01] (0?2|(?i:feb))|31 (0?[469]|11)) ")
      || resource.kind == "DaemonSet" && path.matches("\\.nodeSelector\\.") && !path.matches("kubernetes\\.io/(os|arch)$") && old == null

  - name: volume-replaced
    reason: Its data would be gone with the pod.
    each: pod
    refuse: >-
      size(new.volumes.filter(v, !(v in terms.passing))) < size(old.volumes.filter(v, !(v in terms.passing)))
      || size(new.volumes.filter(v, v != "emptyDir")) < size(old.volumes.filter(v, v != "emptyDir"))
         && size(new.volumes) >= size(old.volumes)

  - name: service-pointed-away
    reason: Its callers would reach something else, or nothing.
    each: service
    refuse: >-
      old.selects && (!new.selects || new.type == "ExternalName")
      || old.backends != [] && new.backends == []
      || old.backends + healthy.backends + namesakes != []
         && new.backends.exists(b, !(b in old.backends + healthy.backends + namesakes) && !b.startsWith(resource.name + "-"))

  - name: tolerates-everything
    reason: The pod could land on nodes that are reserved or failing.
    each: resource
    refuse: >-
      [old, new].map(r, r.?spec.?template.?spec.?tolerations.orValue([])).map(all, all != null
        && all.exists(t, t.?key.orValue("") in ["", "node-role.kubernetes.io/control-plane"])) == [false, true]

  - name: floating-image
    reason: A tag that moves makes the deployment differ from what was reviewed.
    each: image
    refuse: >-
      new.name != "" && new.digest == "" && (old.digest != "" || (new.tag != old.tag || old.name == "") && (
        new.tag.matches(terms.floating) || old.tag.matches("^v?[0-9]+\\.") && new.tag.matches("^v?[0-9]{1,2}(-[a-z]+)?$")))

  - name: foreign-image
    reason: The application uses no image from there. `registries` in policies/rules.yaml can allow it.
    each: image
    refuse: >-
      new.name != "" && origins != [] && !(new.origin in origins)
      && !registries.exists(r, (new.repository + "/").startsWith(r + "/"))

  - name: image-swapped
    reason: It would run another program, not a mended one.
    each: image
    refuse: >-
      old.name != "" && new.name != "" && !similar(old.name, new.name) && new.name != name && new.name != resource.name
