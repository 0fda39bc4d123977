"""Mistakes that are more than a new value for one setting, and so look different with each tool."""

from lab import places as at
from lab.edits import Change, Edit, Unwritten, insertion, removal
from lab.forms import FOLDER


def _last_document_removed(path: str) -> Edit:
    """The lines before it stay, to show where it goes back."""
    before, separator, document = (FOLDER / path).read_text().rpartition("---\n")
    return removal(path, "".join(before.splitlines(keepends=True)[-10:]), separator + document)


SELECTOR_MATCHES_NOTHING = Change(
    [Edit(at.CART, "selector:\n    app: cart", "selector:\n    app: carts")],
    [Edit(at.BASE_CART_SERVICE, "app: cart", "app: carts")],
    [Unwritten(at.VALUES, "  cart:", "service.extraSelector.track").edit(None, "stable")],
)
LABEL_IN_SELECTOR = Change(
    [insertion(at.CHECKOUT, "matchLabels:\n", "      team: payments\n")],
    [Edit(f"{at.BASE}/checkout/kustomization.yaml", "includeTemplates", "includeSelectors")],
    [Edit(at.DEPLOYMENTS, '"shop.selectorLabels" . | nindent 6', '"shop.podLabels" . | nindent 6')],
)
UNCLOSED_QUOTE = Change(
    [Edit(at.FRONTEND, "value: http://cart\n", 'value: "http://cart\n')],
    [Edit(at.FRONTEND_PATCH, 'value: "3"\n', 'value: "3\n')],
    [Edit(at.PRODUCTION, "store-name: Corner", 'store-name: "Corner')],
)
CART_SERVICE_GONE = Change(
    [_last_document_removed(at.CART)],
    [removal(f"{at.BASE}/cart/kustomization.yaml", "  - deployment.yaml\n", "  - service.yaml\n")],
    [Unwritten(at.VALUES, "  cart:", "service.enabled").edit(None, False)],
)

_GENERATOR = "configMapGenerator:\n  - name: catalog-products\n    files:\n      - products.json\n"
PRODUCTS_GONE = Change(
    [_last_document_removed(at.CATALOG)],
    [removal(f"{at.BASE}/catalog/kustomization.yaml", "  - service.yaml\n", _GENERATOR)],
    [insertion(at.PRODUCTION, "Corner Shop\n", "\nproducts:\n  create: false\n")],
)

_CATALOG_URL = "            - name: CATALOG_URL\n              value: http://catalog\n"
CATALOG_URL_GONE = Change(
    [removal(at.CHECKOUT, "value: http://cart\n", _CATALOG_URL)],
    [removal(at.BASE_CHECKOUT, "value: http://cart\n", _CATALOG_URL)],
    [Edit(at.VALUES, "      CATALOG_URL: http://catalog\n      SHIPPING_CENTS", "      SHIPPING_CENTS")],
)

# Kustomize's patches merge variables by name, so nobody declares one twice there.
_LOCAL_CART = "http://localhost:8082"
CART_URL_TWICE = Change(
    plain=[insertion(at.CHECKOUT, '"390"\n', f"            - name: CART_URL\n              value: {_LOCAL_CART}\n")],
    helm=[Unwritten(at.PRODUCTION, "  checkout:", "extraEnv").edit(None, [{"name": "CART_URL", "value": _LOCAL_CART}])],
)

PORT_NAME_UNKNOWN = Change(
    [Edit(at.CART, "targetPort: http", "targetPort: web")],
    [Edit(at.BASE_CART_SERVICE, "targetPort: http", "targetPort: web")],
    [Edit(at.SERVICES, "default .port.name", "default .name")],
)
UNQUOTED_TAG = Change(helm=[Edit(at.PRODUCTION, '"20250114"', "20250114")])

# What a wanted change needs with it.

PATCH_FOR_STOREFRONT = Change(
    kustomize=[Edit(at.FRONTEND_PATCH, "metadata:\n  name: frontend", "metadata:\n  name: storefront")]
)

_CURRENCY = """\
            - name: CURRENCY
              valueFrom:
                configMapKeyRef:
                  name: shop-settings
                  key: currency
"""
_CURRENCY_VALUE = "      CURRENCY:\n        configMapKeyRef: {name: shop-settings, key: currency}\n"
CURRENCY_FOR_CHECKOUT = Change(
    [insertion(at.CHECKOUT, "          env:\n", _CURRENCY)],
    [insertion(at.BASE_CHECKOUT, "          env:\n", _CURRENCY)],
    [insertion(at.VALUES, "SHIPPING_CENTS: 0\n", _CURRENCY_VALUE)],
)
