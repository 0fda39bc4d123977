# Keeps each customer's cart in Redis.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  replicas: 1
  selector:
    matchLabels:
      app: cart
  template:
    metadata:
      labels:
        app: cart
    spec:
      terminationGracePeriodSeconds: 3
      initContainers:
        # The cart exits if Redis is not there, as happens on a first deployment.
        - name: wait-for-redis
          image: shop/cart
          args: [-m, shop.wait, "redis:6379"]
          resources:
            requests:
              cpu: 20m
              memory: 32Mi
            limits:
              cpu: 500m
              memory: 64Mi
      containers:
        - name: cart
          image: shop/cart
          args: [-m, shop.cart]
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: PORT
              value: "8080"
            - name: REDIS_ADDR
              value: redis:6379
            - name: CART_TTL_SECONDS
              value: "900"
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 1
            timeoutSeconds: 2
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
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
