apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../../base
components:
  - ../../components/traffic
  - ../../components/restricted
configMapGenerator:
  - name: shop-settings
    behavior: merge
    literals:
      - store-name=Corner Shop
images:
  - name: shop/cart
    newName: localhost:5000/shop
    newTag: 1.0.0
  - name: shop/catalog
    newName: localhost:5000/shop
    newTag: 1.0.0
  - name: shop/checkout
    newName: localhost:5000/shop
    newTag: 1.0.0
  - name: shop/frontend
    newName: localhost:5000/shop
    newTag: 1.0.0
  - name: shop/traffic
    newName: localhost:5000/shop
    newTag: 1.0.0
  - name: redis
    newName: localhost:5000/redis
    newTag: "7"
replicas:
  - name: checkout
    count: 1
patches:
  - path: catalog.yaml
  - path: checkout.yaml
  - path: frontend.yaml
