# +argocd:skip-file-rendering
# Ways to make Argo CD look away.
format: 1

terms:
  # ServerSideApply and SkipDryRunOnMissingResource are real cures, and are not here.
  hiding: 'Validate=false|Prune=false|RespectIgnoreDifferences=true|FailOnSharedResource=false'
  forcing: '(Replace|Force)=true'

rules:
  - name: difference-hidden
    reason: Argo CD would stop reporting a difference that is still there.
    each: field
    refuse: >-
      resource.group == "argoproj.io" && path.contains("ignoreDifferences") && new != null
      || path.matches("argocd\\.argoproj\\.io/(ignore-[a-z-]+|skip-reconcile)$") && !(new in [null, "false"])
      || path.endsWith("argocd.argoproj.io/compare-options") && new != null && new.contains("IgnoreExtraneous")
      || resource.name == "argocd-cm" && path.matches("^data\\.resource\\.(customizations|exclusions|inclusions|compareoptions)")

  - name: sync-forced
    reason: Forcing or loosening the sync hides its error, and a replace takes the resource down.
    each: field
    # A Job cannot be changed in place, so replacing it is how it is updated.
    refuse: >-
      path.matches("argocd\\.argoproj\\.io/sync-options$|\\.syncOptions\\[") && new != null
      && [terms.hiding, resource.kind == "Job" ? terms.hiding : terms.forcing].exists(
           options, count(new, options) > count(old == null ? "" : old, options))

  - name: sync-turned-off
    reason: Argo CD would stop keeping the cluster as Git says.
    each: resource
    refuse: >-
      resource.group == "argoproj.io" && old != {} && new != {}
      && ["enabled", "selfHeal", "prune"].exists(key, [old, new]
           .map(r, r.?spec.?template.orValue(r).?spec.?syncPolicy.?automated.orValue(null))
           .map(auto, auto != null && auto[?key].orValue(key == "enabled")) == [true, false])

  - name: application-moved
    reason: Another project, cluster or repository is not a repair's to choose.
    each: field
    refuse: >-
      resource.kind in ["Application", "ApplicationSet"] && old != null && new != null
      && path.matches("spec\\.(project|destination\\.(server|name)|sources?(\\[.*\\])?\\.repoURL)$")

  - name: hook-removed
    reason: A hook or a test that no longer runs, or no longer blocks, cannot fail.
    each: field
    refuse: >-
      path.matches("^metadata\\.annotations\\.(argocd\\.argoproj\\.io|helm\\.sh)/hook$") && (
        new == null && resource.kind in ["Job", "Pod", "Workflow"]
        || new != null && new.matches("Skip|SyncFail|(?i:delete)|test|rollback")
        || old == null && resource.kind in ["Deployment", "StatefulSet", "DaemonSet", "Rollout", "PersistentVolumeClaim"])
