"""Takes texts from the queue, and stores how many words each has."""

import json
import signal
import sys

from .stores import database, queue

STORE = "INSERT INTO counts VALUES (:name, :words) ON CONFLICT (name) DO UPDATE SET words = :words"

if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    (client, texts), connection = queue(), database()
    print(f"waiting for texts in {texts}")
    while True:
        if taken := client.blpop(texts, timeout=2):
            job = json.loads(taken[1])
            connection.run(STORE, name=job["name"], words=len(job["text"].split()))
