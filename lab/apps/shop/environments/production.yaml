# How production differs from the chart's values.yaml.
settings:
  store-name: Corner Shop

services:
  catalog:
    env:
      CACHE_MB: 32
    resources:
      requests:
        cpu: 20m
        memory: 48Mi
      limits:
        memory: 96Mi

  checkout:
    replicas: 1
    image:
      tag: 1.0.0
    env:
      SHIPPING_CENTS: 490

  frontend:
    image:
      tag: 1.0.0
    env:
      FEATURED_PRODUCTS: 2

  traffic:
    enabled: true
