name: shop

x-service: &service
  build: .
  restart: unless-stopped
  mem_limit: 128m

services:
  frontend:
    <<: *service
    command: -m shop.frontend
    ports: ["8000:8080"]
    environment:
      PORT: 8080
      STORE_NAME: ${STORE_NAME:-Corner Shop}
      CURRENCY: EUR
      FEATURED_PRODUCTS: 2
      CATALOG_URL: http://catalog:8080
      CART_URL: http://cart:8080
      CHECKOUT_URL: http://checkout:8080

  catalog:
    <<: *service
    command: -m shop.catalog
    environment: [PORT=8080, PRODUCTS_FILE=/data/products.json, CACHE_MB=16]
    volumes: ["./products.json:/data/products.json:ro"]

  cart:
    <<: *service
    command: -m shop.cart
    environment: [PORT=8080, "REDIS_ADDR=redis:6379", CART_TTL_SECONDS=900]
    depends_on: [redis]

  checkout:
    <<: *service
    command: -m shop.checkout
    environment:
      PORT: 8080
      CART_URL: http://cart:8080
      CATALOG_URL: http://catalog:8080
      SHIPPING_CENTS: 490

  redis:
    image: localhost:5000/redis:7
    command: --protected-mode no
