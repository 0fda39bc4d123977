# Runs every pod without root, and without a token for the cluster.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
patches:
  - path: pods.yaml
    target:
      kind: Deployment
