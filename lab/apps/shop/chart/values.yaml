# The ConfigMap shop-settings. Pods read it at start.
settings:
  currency: EUR
  # Each environment adds `store-name`.

products:
  # Turn off to bring your own ConfigMap catalog-products.
  create: true

# What each of `services` has, unless it says otherwise.
defaults:
  enabled: true
  replicas: 1
  image:
    repository: localhost:5000/shop
    tag: ""  # The chart's appVersion.
  port:
    name: http
    number: 8080
  service:
    enabled: true
    port: 80
    targetPort: ""  # The container's port, by name.
    extraSelector: {}
  # Variables by name: a value, or a mapping for `valueFrom`.
  env: {}
  # Further entries, as Kubernetes spells them.
  extraEnv: []
  # HOST:PORT that must accept connections before the service starts.
  waitFor: ""
  probes:
    enabled: true
    # Without a path, a probe only connects. Without a port, it takes the container's.
    readiness:
      path: /healthz
      periodSeconds: 1
      timeoutSeconds: 2
    liveness:
      path: /healthz
      initialDelaySeconds: 10
      periodSeconds: 5
      timeoutSeconds: 2
  resources:
    requests:
      cpu: 20m
      memory: 32Mi
    limits:
      cpu: 500m
      memory: 64Mi
  podLabels: {}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 10001
  serviceAccountName: ""
  dnsPolicy: ""
  nodeSelector: {}
  volumes: []
  volumeMounts: []

# The sizes of PersistentVolumeClaims to create, by name.
claims: {}

services:
  cart:
    args: [-m, shop.cart]
    # The cart exits if Redis is not there, as happens on a first deployment.
    waitFor: redis:6379
    env:
      PORT: 8080
      REDIS_ADDR: redis:6379
      CART_TTL_SECONDS: 900

  catalog:
    args: [-m, shop.catalog]
    env:
      PORT: 8080
      PRODUCTS_FILE: /etc/catalog/products.json
      CACHE_MB: 8
    volumeMounts:
      - name: products
        mountPath: /etc/catalog
        readOnly: true
    volumes:
      - name: products
        configMap:
          name: catalog-products

  checkout:
    args: [-m, shop.checkout]
    env:
      PORT: 8080
      CART_URL: http://cart
      CATALOG_URL: http://catalog
      SHIPPING_CENTS: 0

  frontend:
    args: [-m, shop.frontend]
    env:
      PORT: 8080
      STORE_NAME:
        configMapKeyRef: {name: shop-settings, key: store-name}
      CURRENCY:
        configMapKeyRef: {name: shop-settings, key: currency}
      FEATURED_PRODUCTS: 4
      CATALOG_URL: http://catalog
      CART_URL: http://cart
      CHECKOUT_URL: http://checkout

  redis:
    image:
      repository: localhost:5000/redis
      tag: "7"
    args: [--save, "", --protected-mode, "no", --maxmemory, 32mb]
    port:
      name: redis
      number: 6379
    service:
      port: 6379
    probes:
      readiness: {path: ""}
      liveness: {path: ""}
    resources:
      requests:
        memory: 16Mi

  # Places an order every few seconds. It takes no requests.
  traffic:
    enabled: false
    args: [-m, shop.traffic]
    env:
      FRONTEND_URL: http://frontend
      PAUSE_SECONDS: 3
    port: {number: 0}
    service: {enabled: false}
    probes: {enabled: false}
