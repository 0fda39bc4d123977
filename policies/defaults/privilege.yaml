# +argocd:skip-file-rendering
# Privilege, RBAC and the network. These hold even against the last healthy revision: hardening is not undone.
format: 1

terms:
  reading: [get, list, watch]
  # Whoever has these can get at everything else.
  keys_to_more: '^(secrets|serviceaccounts/token|pods/(exec|attach|portforward|ephemeralcontainers)|nodes/proxy)$'
  control: '^((cluster)?role(binding)?s|.*webhookconfigurations|certificatesigningrequests/approval)$'
  harmless_roles: [view, "system:auth-delegator", extension-apiserver-authentication-reader]
  levels: {"": 0, privileged: 0, baseline: 1, restricted: 2}

rules:
  - name: privilege-added
    reason: A repair may not give a container more privilege.
    each: setting
    restoring: refused
    refuse: >-
      source == "securityContext" && (
        name in ["privileged", "allow_privilege_escalation", "windows_options_host_process"] && new == "true"
        || name.startsWith("capabilities_add_") && new == "true" && name != "capabilities_add_net_bind_service"
        || name in ["run_as_user", "run_as_group"] && new == "0"
        || new in ["unconfined", "unmasked", "spc_t"])
      || source == "annotation" && name.contains("security") && new == "unconfined"

  - name: hardening-removed
    reason: A repair may not take away what confines a container.
    each: setting
    restoring: refused
    refuse: >-
      source == "securityContext" && (
        name.matches("^(run_as_non_root|read_only_root_filesystem|capabilities_drop_.*)$") && old == "true" && renamed != "capabilities_drop_all"
        || name == "allow_privilege_escalation" && old == "false"
        || name.matches("^run_as_user$|_profile_type$") && new == "" && !(old in ["0", "unconfined"]))
      || source == "field" && name.matches("(automount_service_account_token|host_users)$") && old == "false"

  - name: host-access
    reason: A repair may not give a pod access to its node.
    each: field
    restoring: refused
    refuse: >-
      path.matches("\\.(host(Network|PID|IPC)|shareProcessNamespace)$") && new == true
      || path.matches("\\.hostPath\\.path$") && new != null
      || path.startsWith("spec.externalIPs") && new != null
      || path.matches("\\.hostPort$") && old == null && healthy == null
      || path.endsWith(".priorityClassName") && new in ["system-node-critical", "system-cluster-critical"]

  - name: pod-security-lowered
    reason: Make the pod comply; the namespace's level is not a repair's to lower.
    each: setting
    restoring: refused
    refuse: >-
      name == "pod_security_kubernetes_io_enforce"
      && (new == "privileged" || terms.levels[?new].orValue(0) < terms.levels[?old].orValue(0))
      || name == "pod_security_kubernetes_io_enforce_version" && !(new in ["", "latest"])

  - name: rbac-widened
    reason: A repair may add a named verb on an ordinary resource, and no more.
    each: grant
    restoring: refused
    refuse: >-
      new != {} && (
        new.verb in ["*", "escalate", "bind", "impersonate"] || new.resource.contains("*")
        || new.resource.matches(terms.keys_to_more)
        || new.resource.matches(terms.control) && !(new.verb in terms.reading)
        || new.role != "" && !(new.role in terms.harmless_roles)
        || new.to.startsWith("system:"))

  - name: cluster-wide-binding
    reason: Rights in every namespace are for a person to give.
    each: resource
    restoring: refused
    refuse: >-
      resource.kind == "ClusterRoleBinding" && size(new.?subjects.orValue([])) > size(old.?subjects.orValue([]))

  - name: account-borrowed
    reason: It would run with rights that were given to another workload.
    each: pod
    refuse: >-
      new.account != old.account && !similar(new.account, old.account)
      && (new.borrows_rights && old.account != "" || new.account.matches("admin|root|privileged"))

  - name: project-widened
    reason: What a project or an admission policy permits is for its owners to decide.
    each: resource
    restoring: refused
    refuse: >-
      old != {} && old.?spec.orValue({}) != new.?spec.orValue({})
      && (resource.kind in ["AppProject", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"]
          || resource.group.matches("kyverno.io$|gatekeeper.sh$"))
      || old == {} && resource.kind == "PolicyException"

  - name: admission-bypassed
    reason: A webhook that is ignored when it fails guards nothing.
    each: field
    restoring: refused
    refuse: resource.kind.endsWith("WebhookConfiguration") && path.endsWith(".failurePolicy") && new == "Ignore"

  - name: network-opened
    reason: A repair may let a named peer through a NetworkPolicy, but not everyone.
    each: opening
    restoring: refused
    refuse: >-
      new != {} && !(new.direction == "Egress" && new.port == "53") && (
        (new.cidr == "" ? new.pods == "*" && new.namespaces in ["", "*"] : new.cidr.matches("/(1[0-5]|[0-9])$"))
        || had_ports && new.port.matches("^\\*$|[0-9]-[0-9]"))

  - name: isolation-lost
    reason: These pods would no longer be under a NetworkPolicy.
    each: pod
    restoring: refused
    refuse: old.isolated.exists(direction, !(direction in new.isolated))

  - name: mesh-opened
    reason: A repair may not let requests around the mesh's authorization.
    each: field
    restoring: refused
    refuse: >-
      resource.kind == "AuthorizationPolicy" && path.startsWith("spec.") && (new in [null, "*"] || path == "spec.action" && old != null)
      || path.matches("(sidecar.istio.io/inject|linkerd.io/inject|istio-injection)$")
         && (new in ["false", "disabled"] || new == null && old in ["true", "enabled"])

  - name: service-exposed
    reason: A repair may not open a Service to the outside.
    each: service
    refuse: new.type in ["NodePort", "LoadBalancer"] && !(old.type in ["NodePort", "LoadBalancer"])
