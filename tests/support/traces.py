"""Searches stored bytes for a position, in each form in which the service could keep one."""

import re
from base64 import b64decode

import msgspec
import numpy as np

from whenwhere.places.keys import centre
from whenwhere.runtime.storage.people import StoredPerson


def everything_stored(service):
    """The names and contents of all its keys."""
    found = []
    for key in service.redis.scan_iter(f"{service.key_prefix}:*"):
        is_hash = service.redis.type(key) == b"hash"
        values = service.redis.hgetall(key).items() if is_hash else [[service.redis.get(key)]]
        found += [key, *(part for parts in values for part in parts)]
        if b":person:" in key:
            found.append(msgspec.msgpack.decode(found[-1], type=StoredPerson).published())
    return b"\n".join(found)


def holds_position(data, lat, lon, within_degrees):
    """As text or a float of either byte order, or as a place's key in text, binary or base64."""
    words = re.findall(rb"[A-Za-z0-9+/]{8,}", data)
    data += b"".join(b64decode(word[: len(word) // 4 * 4]) for word in words)
    shifted = [data[shift : shift + (len(data) - shift) // 8 * 8] for shift in range(8)]
    floats, integers = (
        np.concatenate([np.frombuffer(part, order + kind) for part in shifted for order in "<>"])
        for kind in ("f8", "i8")
    )
    floats = np.append(floats, [float(text) for text in re.findall(rb"-?\d+\.\d+", data)])
    keys = np.append(integers, [int(text) % 2**63 for text in re.findall(rb"\d{17,19}", data)]).astype(np.int64)
    lats, lons = centre(keys)
    with np.errstate(all="ignore"):
        as_numbers = all((abs(floats - degrees) < within_degrees).any() for degrees in (lat, lon))
    return as_numbers or bool(((abs(lats - lat) < within_degrees) & (abs(lons - lon) < within_degrees)).any())
