# Settings of the whole shop. Pods read them at start.
apiVersion: v1
kind: ConfigMap
metadata:
  name: shop-settings
data:
  store-name: Corner Shop
  currency: EUR
