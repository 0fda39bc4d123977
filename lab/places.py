"""Where each tool keeps the shop's settings. The forms `helm` and `multi-source` have the same files."""

from lab.edits import Setting, Unwritten, Written

CART = "manifests/cart.yaml"
CATALOG = "manifests/catalog.yaml"
CHECKOUT = "manifests/checkout.yaml"
CONFIG = "manifests/config.yaml"
FRONTEND = "manifests/frontend.yaml"
REDIS = "manifests/redis.yaml"

BASE = "kustomize/base"
BASE_CART = f"{BASE}/cart/deployment.yaml"
BASE_CART_SERVICE = f"{BASE}/cart/service.yaml"
BASE_CHECKOUT = f"{BASE}/checkout/deployment.yaml"
BASE_FRONTEND = f"{BASE}/frontend/deployment.yaml"
BASE_REDIS = f"{BASE}/redis/deployment.yaml"
OVERLAY = "kustomize/overlays/production/kustomization.yaml"
CATALOG_PATCH = "kustomize/overlays/production/catalog.yaml"
CHECKOUT_PATCH = "kustomize/overlays/production/checkout.yaml"
FRONTEND_PATCH = "kustomize/overlays/production/frontend.yaml"

VALUES = "chart/values.yaml"
DEPLOYMENTS = "chart/templates/deployments.yaml"
SERVICES = "chart/templates/services.yaml"
PRODUCTION = "environments/production.yaml"


def _alike(value: object, text: str, *paths: str) -> Setting:
    """Spelled in the same way by every tool."""
    return Setting(value, *(Written(path, text) for path in paths))


def _variable(name: str, value: str | int, plain: str, kustomize: str, helm: str) -> Setting:
    entry = f"name: {name}\n              value: " + ('"%s"' if isinstance(value, int) else "%s")
    return Setting(value, Written(plain, entry), Written(kustomize, entry), Written(helm, f"{name}: %s"))


def _image_tag(service: str, plain: str, values: str) -> Setting:
    overlay = Written(OVERLAY, f"shop/{service}\n    newName: localhost:5000/shop\n    newTag: %s")
    return Setting("1.0.0", Written(plain, "shop:%s"), overlay, Written(PRODUCTION, values))


def _of_checkout_pods(key: str) -> Setting:
    plain, kustomize = (Unwritten(path, "    spec:", key) for path in (CHECKOUT, CHECKOUT_PATCH))
    return Setting(None, plain, kustomize, Unwritten(PRODUCTION, "  checkout:", key))


def _of_checkout_readiness(value: str, text: str, key: str) -> Setting:
    override = Unwritten(PRODUCTION, "  checkout:", f"probes.readiness.{key}")
    return Setting(value, Written(CHECKOUT, text), Written(BASE_CHECKOUT, text), override)


CART_TTL = _variable("CART_TTL_SECONDS", 900, CART, BASE_CART, VALUES)
REDIS_ADDRESS = _variable("REDIS_ADDR", "redis:6379", CART, BASE_CART, VALUES)
CART_TARGET_PORT = Setting(
    "http",
    Written(CART, "targetPort: %s"),
    Written(BASE_CART_SERVICE, "targetPort: %s"),
    Unwritten(VALUES, "  cart:", "service.targetPort"),
)

CACHE = _variable("CACHE_MB", 32, CATALOG, CATALOG_PATCH, PRODUCTION)
CATALOG_CPU = _alike("20m", "cpu: %s", CATALOG, CATALOG_PATCH, PRODUCTION)
CATALOG_MEMORY = _alike("48Mi", "memory: %s", CATALOG, CATALOG_PATCH, PRODUCTION)
CATALOG_MEMORY_LIMIT = _alike("96Mi", "memory: %s", CATALOG, CATALOG_PATCH, PRODUCTION)
PRODUCTS_VOLUME = _alike("catalog-products", "        name: %s\n", CATALOG, f"{BASE}/catalog/deployment.yaml", VALUES)

SHIPPING = _variable("SHIPPING_CENTS", 490, CHECKOUT, CHECKOUT_PATCH, PRODUCTION)
CHECKOUT_TAG = _image_tag("checkout", CHECKOUT, "tag: %s\n    env:\n      SHIPPING_CENTS")
CHECKOUT_MODULE = _alike("shop.checkout", "[-m, %s]", CHECKOUT, BASE_CHECKOUT, VALUES)
CHECKOUT_REPLICAS = Setting(
    1, Written(CHECKOUT, "replicas: %s"), Written(OVERLAY, "count: %s"), Written(PRODUCTION, "replicas: %s")
)
READINESS_PATH = _of_checkout_readiness(
    "/healthz", "readinessProbe:\n            httpGet:\n              path: %s", "path"
)
READINESS_PORT = _of_checkout_readiness("http", "port: %s\n            periodSeconds", "port")
NODE_SELECTOR = _of_checkout_pods("nodeSelector")
DNS_POLICY = _of_checkout_pods("dnsPolicy")
SERVICE_ACCOUNT = _of_checkout_pods("serviceAccountName")

FEATURED = _variable("FEATURED_PRODUCTS", 2, FRONTEND, FRONTEND_PATCH, PRODUCTION)
FRONTEND_TAG = _image_tag("frontend", FRONTEND, "frontend:\n    image:\n      tag: %s")
CHECKOUT_URL = _variable("CHECKOUT_URL", "http://checkout", FRONTEND, BASE_FRONTEND, VALUES)
STORE_NAME_KEY = Setting("store-name", Written(CONFIG, "%s:"), Written(OVERLAY, "%s="), Written(PRODUCTION, "%s:"))

REDIS_CLAIM = _alike("redis-data", "claimName: %s", REDIS, BASE_REDIS, VALUES)  # Once Redis has a volume.
