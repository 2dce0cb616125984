"""Samples and verdicts of earlier sweeps, keyed by content. Processes and checkouts may share the file."""

import functools
import hashlib
import os
import pickle
import sqlite3
import zlib
from pathlib import Path

FOLDER = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "passforge"


def digest(*parts):
    """Each part is bytes, or has a repr that says all of it."""
    hashed = hashlib.blake2b(digest_size=16)
    for part in parts:
        hashed.update(part if isinstance(part, bytes) else repr(part).encode())
    return hashed.digest()


@functools.cache
def database():
    FOLDER.mkdir(parents=True, exist_ok=True)
    connection = sqlite3.connect(FOLDER / "sweep.sqlite", timeout=120, isolation_level=None)
    connection.execute("pragma journal_mode = wal")
    connection.execute("pragma synchronous = off")
    connection.execute("create table if not exists cache (key blob primary key, value blob)")
    return connection


def get(key):
    row = database().execute("select value from cache where key = ?", [key]).fetchone()
    return row and pickle.loads(zlib.decompress(row[0]))


def put(key, value):
    database().execute("replace into cache values (?, ?)", [key, zlib.compress(pickle.dumps(value), 1)])
    return value
