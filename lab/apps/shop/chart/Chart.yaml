apiVersion: v2
name: shop
description: A small shop, with its carts in Redis.
type: application
version: 0.1.0
appVersion: 1.0.0
