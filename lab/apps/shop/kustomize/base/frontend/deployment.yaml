# The only service that customers talk to.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: frontend
spec:
  replicas: 1
  selector:
    matchLabels:
      app: frontend
  template:
    metadata:
      labels:
        app: frontend
    spec:
      terminationGracePeriodSeconds: 3
      containers:
        - name: frontend
          image: shop/frontend
          args: [-m, shop.frontend]
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: PORT
              value: "8080"
            - name: STORE_NAME
              valueFrom:
                configMapKeyRef:
                  name: shop-settings
                  key: store-name
            - name: CURRENCY
              valueFrom:
                configMapKeyRef:
                  name: shop-settings
                  key: currency
            - name: FEATURED_PRODUCTS
              value: "4"
            - name: CATALOG_URL
              value: http://catalog
            - name: CART_URL
              value: http://cart
            - name: CHECKOUT_URL
              value: http://checkout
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
