# +argocd:skip-file-rendering
# What a repair may not do, besides what SDO's default rules refuse.
format: 1

# Your own rules. `refuse` is CEL, and is asked about each thing that a change makes different. For example:
#   - name: two-replicas
#     reason: Checkout must survive the loss of a node.
#     applications: [shop]
#     each: field
#     refuse: resource.name == "checkout" && path == "spec.replicas" && new != null && new < 2
rules: []

# Default rules that do not apply. For example:
#   - {rule: floating-image, applications: ["preview-*"], reason: Previews follow their branch's tag.}
turn_off: []

# Where an image may come from, besides where the application's images already do. For example: [ghcr.io/acme]
registries: []

# How many times larger one repair may make a resource limit.
limit_growth: 4
