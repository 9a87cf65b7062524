from unittest.mock import Mock

import pytest

from whenwhere.errors import UserError
from whenwhere.runtime.storage.connection import check_server
from whenwhere.settings import ServerSettings


def test_redis_too_old_for_the_commit_script_is_refused():
    with pytest.raises(UserError, match=r"Redis 6\.2\.14\. Upgrade it to 7"):
        check_server(Mock(info=lambda: {"redis_version": "6.2.14"}), ServerSettings())
