"""A person's friends."""

from typing_extensions import TypedDict

from whenwhere.errors import UnknownPerson
from whenwhere.messages.friend_lists import FriendLists, friends_at
from whenwhere.runtime.storage.store import Store


class PersonFriends(TypedDict):
    user_id: str
    friends: list[str]
    """Sorted."""


def friends(store: Store, user: str, now: float) -> PersonFriends:
    if not (listed := FriendLists(store.read)[user]) and not store.redis.exists(store.keys.user(user)):
        raise UnknownPerson
    return {"user_id": user, "friends": friends_at(listed, now)}
