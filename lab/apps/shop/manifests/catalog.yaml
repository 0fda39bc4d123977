# Serves products and prices.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: catalog
spec:
  replicas: 1
  selector:
    matchLabels:
      app: catalog
  template:
    metadata:
      labels:
        app: catalog
    spec:
      terminationGracePeriodSeconds: 3
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
      containers:
        - name: catalog
          image: localhost:5000/shop:1.0.0
          args: [-m, shop.catalog]
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: PORT
              value: "8080"
            - name: PRODUCTS_FILE
              value: /etc/catalog/products.json
            - name: CACHE_MB
              value: "32"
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
              memory: 48Mi
            limits:
              cpu: 500m
              memory: 96Mi
          volumeMounts:
            - name: products
              mountPath: /etc/catalog
              readOnly: true
      volumes:
        - name: products
          configMap:
            name: catalog-products
---
apiVersion: v1
kind: Service
metadata:
  name: catalog
spec:
  selector:
    app: catalog
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: catalog-products
data:
  products.json: |
    [
      {"sku": "teapot", "name": "Teapot", "cents": 2400},
      {"sku": "mug", "name": "Mug", "cents": 900},
      {"sku": "kettle", "name": "Kettle", "cents": 3900},
      {"sku": "strainer", "name": "Tea strainer", "cents": 450}
    ]
