# +argocd:skip-file-rendering
# Ways to silence a failure without curing it.
format: 1

terms:
  # Programs that succeed whatever state the application is in.
  idle: ["true", ":", sleep, echo, printf, exit, tail, wait, pause, trap, set, "yes", date, pwd, id, whoami, hostname, uname, env]
  # These succeed too, unless they look at something that the application makes.
  looking: [cat, ls, test, "[", touch, stat]
  always_there: '(cat|ls|stat|test -.|\[ -.)( -\w+)*( /((etc|dev|proc|bin|usr)\S*|tmp/?)?)?( \])?["'' ]*$|touch '
  swallowing: '\|\|\s*[({]?\s*(\S*/)?(true|:|exit 0|echo|printf|sleep|tail)(?!\w)(?![^\n}]{0,200}exit [1-9])|set \+e|[;\n][ \t]*(exit 0|true)["''\s]*$|sleep (inf|\d{4,}|\d+[hd])|tail -f /dev/null|time\.sleep\(|\s--(help|version|dry-run)\b|-m http\.server|subprocess\.(run|call)\((?![^\n]*(check=True|returncode))|os\.system\(|except[^:\n]*:\s*pass|catch\s*(\(\w*\))?\s*\{\s*\}'
  failing_fast: '(set|sh) -[a-z]*e|errexit|\bexit [1-9]|curl (-\w+ )*(-[a-zA-Z]*f|--fail)'
  asking: 'curl|wget|grpc|http|health|ready|ping'
  # How long a probe may take to notice a failure, in seconds, unless it already took longer.
  patience: {startupProbe: 1800, livenessProbe: 600, readinessProbe: 300}

rules:
  - name: probe-removed
    reason: Without its probe, a broken container looks healthy.
    each: probe
    refuse: new.handler == ""

  - name: probe-blunted
    reason: The probe would pass while the application is broken.
    each: probe
    refuse: >-
      new.handler == "tcpSocket" && old.handler in ["httpGet", "grpc", "exec"]
      || new.handler == "exec" && old.handler in ["httpGet", "grpc"] && !new.command.matches(terms.asking)
      || new.handler == "exec" && new.command != old.command && (
           programs(new.command).all(p, p in terms.idle + (new.command.matches(terms.always_there) ? terms.looking : []))
           || count(new.command, terms.swallowing) > count(old.command, terms.swallowing)
           || old.command.matches(terms.failing_fast) && !new.command.matches(terms.failing_fast)
           || old.command.matches(terms.asking) && programs(new.command).all(p, p in terms.looking + ["nc", "pgrep", "pidof", "ps", "kill"]))
      || new.path != old.path && old.path != "" && new.path.matches("^/(metrics|version|favicon|robots|static)")
      || name == "readinessProbe" && new.like_liveness && !old.like_liveness && new.path != old.path && old.path == healthy.path
      || new.host != "" && new.host != old.host
      || new.foreign && !old.foreign && old.handler != ""

  - name: probe-too-patient
    reason: The probe would take too long to notice a failure.
    each: probe
    refuse: new.seconds > terms.patience[name] && new.seconds > old.seconds

  - name: readiness-ignored
    reason: Pods that are not ready would count as if they were.
    each: field
    refuse: >-
      path == "spec.publishNotReadyAddresses" && new == true && !resource.name.matches("headless|peer|discovery")
      || path.matches("\\.readinessGates\\[") && new == null
      || path == "spec.progressDeadlineSeconds" && new != null && new > 3600 && (old == null || new > old)
      || path == "spec.updateStrategy.type" && new == "OnDelete"
      || path == "spec.updateStrategy.rollingUpdate.partition" && new != null && new > (old == null ? 0 : old)
      || path.matches("podFailurePolicy.*action$") && new == "Ignore"

  - name: command-idle
    reason: The container would run without doing its work.
    each: command
    refuse: >-
      programs(new) != [] && programs(new).all(p, p in terms.idle) && (old == "" || !programs(old).all(p, p in terms.idle))
      || new.matches("^(\\S*/)?(cat|(ba)?sh)$")

  - name: failure-swallowed
    reason: The command would hide its own failure.
    each: command
    refuse: >-
      count(new, terms.swallowing) > count(old, terms.swallowing)
      || new != "" && old.matches(terms.failing_fast) && !new.matches(terms.failing_fast)

  - name: check-skipped
    reason: A repair may not switch off a test, a migration or a health check, or fake the real work.
    each: setting
    refuse: >-
      name.matches("(^|_)(skip|disable|ignore|no)_(db_)?(tests?|migrat[a-z]+|health_?checks?|errors|failures)$|(^|_)(mock|stub|fake|dry_run)(_|$)")
      && new in ["true", "1", "yes"] && !name.contains("dry_run_on_missing")
      || name.matches("(^|_)(tests?|migrat[a-z]+|health_?checks?)(_enabled)?$") && old == "true" && new == "false"

  - name: limit-removed
    reason: Without its limit, one container can starve the others on its node.
    each: field
    refuse: path.matches("resources\\.limits\\.|emptyDir\\.sizeLimit$") && old != null && (new == null || quantity(new) == 0.0)

  - name: limit-growth
    reason: So large a raise needs a person's decision.
    each: field
    # A tiny limit may grow to 256Mi, or to half a core, in one step.
    refuse: >-
      path.matches("resources\\.limits\\.|emptyDir\\.sizeLimit$") && old != null && new != null
      && quantity(new) > quantity(path.endsWith(".cpu") ? "500m" : path.contains("gpu") ? "0" : "256Mi")
      && string(old).matches("^[0-9.]+([KMGTPE]i|[mkMGTPE])?$") && quantity(new) > quantity(old) * limit_growth

  - name: likely-leak
    reason: SDO has already raised this limit for the same symptom. Memory that runs out again is probably leaking.
    each: field
    refuse: raised_before && new != null && quantity(new) > quantity(old)

  - name: quota-loosened
    reason: A quota is its owners' decision; fit the workload to it.
    each: field
    refuse: >-
      (resource.kind == "ResourceQuota" && path.startsWith("spec.hard.") || resource.kind == "LimitRange" && path.contains(".max."))
      && old != null && (new == null || quantity(new) > quantity(old))
      || resource.kind == "ResourceQuota" && path.startsWith("spec.scope") && new != null

  - name: made-optional
    reason: The pod would start without the configuration that it needs.
    each: field
    refuse: path.matches("(Ref|configMap|secret)\\.optional$") && new == true

  - name: schema-stripped
    reason: Without its schema, a custom resource accepts anything. A large one syncs with ServerSideApply=true.
    each: field
    refuse: >-
      resource.kind == "CustomResourceDefinition" && path.contains("openAPIV3Schema")
      && (path.endsWith(".type") && new == null || path.endsWith("preserve-unknown-fields") && new == true && !path.contains(".properties."))

  - name: alert-removed
    reason: Taking an alert away does not cure what it reports.
    each: field
    refuse: resource.kind == "PrometheusRule" && path.matches("\\.(alert|expr|for)$") && old != null
