apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - cart
  - catalog
  - checkout
  - frontend
  - redis
configMapGenerator:
  # Each overlay adds its store's name.
  - name: shop-settings
    literals:
      - currency=EUR
