"""What a scripted explorer says about the lab's shop."""

CODED = ("cart", "catalog", "checkout", "frontend", "traffic")


def claim(topic, file, quote, subject="", text="So the code says."):
    return {"topic": topic, "subject": subject, "text": text, "file": file, "quote": quote}


TTL = claim("requires", "src/shop/cart.py", 'os.environ["CART_TTL_SECONDS"]', "CART_TTL_SECONDS", "Whole seconds.")


def describe(name, *claims, file=None, text=None):
    purpose = claim("purpose", file or f"src/shop/{name}.py", "import os", text=text or f"It is the {name}.")
    return "describe", {"component": name, "claims": [purpose, *claims]}


def summarise(text="A shop that sells things through five services."):
    return "summarise", {"summary": text, "claims": []}
