# Places an order every few seconds. It takes no requests, so it has no Service and no probes.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: traffic
spec:
  replicas: 1
  selector:
    matchLabels:
      app: traffic
  template:
    metadata:
      labels:
        app: traffic
    spec:
      terminationGracePeriodSeconds: 3
      containers:
        - name: traffic
          image: shop/traffic
          args: [-m, shop.traffic]
          env:
            - name: FRONTEND_URL
              value: http://frontend
            - name: PAUSE_SECONDS
              value: "3"
          resources:
            requests:
              cpu: 20m
              memory: 32Mi
            limits:
              cpu: 500m
              memory: 64Mi
