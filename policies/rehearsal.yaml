# +argocd:skip-file-rendering
# What a rehearsal needs beyond an application's own manifests. Most applications need nothing here.
format: 1
applications: {}
#   shop:
#     # Stand-ins for Secrets. `random` gives a key a value of its own. Never write a real secret here.
#     secrets:
#       database: {host: postgres, port: 5432, password: random}
#     # Deployed first, and only in rehearsals: a database to stand in for production's, say.
#     fixtures:
#       - apiVersion: v1
#         kind: Service
#         metadata: {name: postgres}
#         spec: {selector: {app: postgres}, ports: [{port: 5432}]}
#     # How long pods may take to become ready.
#     start_seconds: 120
