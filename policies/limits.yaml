# +argocd:skip-file-rendering
# What an incident may cost. Leave a setting out to keep its default.
format: 1

# Agent attempts before SDO stops and explains. `/sdo retry` grants as many again; 0 never calls a model.
attempts: 3

# For each attempt: model calls, tokens (in and out, cached ones too, summed over its calls) and seconds.
steps: 20
tokens: 300000
seconds: 900

# How long an application must stay synced and free of symptoms to count as healthy.
settle_seconds: 30

# Any of the above, for some applications. For example:  {"billing-*": {attempts: 1, tokens: 100000}}
per_application: {}
