"""Invented names for the simulated venues. They follow from a venue's number, so they draw no random numbers."""

from whenwhere.offline.simulation.routines import NO_VENUE

_WORDS = (
    *("Amber", "Anchor", "Badger", "Birch", "Bramble", "Cedar", "Comet", "Copper", "Cricket", "Ember", "Falcon"),
    *("Fern", "Flint", "Harbour", "Heron", "Indigo", "Juniper", "Lantern", "Magpie", "Maple", "Meadow", "Otter"),
    *("Pebble", "Saffron", "Sparrow", "Thistle", "Velvet", "Willow", "Wren"),
)
_KINDS = (
    ("Café", "cafe"),
    ("Tavern", "bar"),
    ("Kitchen", "restaurant"),
    ("Works", "office"),
    ("Park", "park"),
    ("Bakery", "bakery"),
    ("Books", "shop"),
    ("Gym", "gym"),
    ("Cinema", "cinema"),
    ("Market", "shop"),
    ("Diner", "restaurant"),
)


def name_and_category(venue: int) -> tuple[str, str]:
    """The two lists' lengths share no factor, so the first 319 venues all differ.

    >>> name_and_category(0), name_and_category(30), name_and_category(NO_VENUE)
    (('Amber Café', 'cafe'), ('Anchor Cinema', 'cinema'), ('', ''))
    """
    if venue == NO_VENUE:
        return "", ""
    noun, category = _KINDS[venue % len(_KINDS)]
    return f"{_WORDS[venue % len(_WORDS)]} {noun}", category
