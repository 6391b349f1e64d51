"""The Flask application, in this process."""

import pytest

from tensorlap.server.conversions.queue import Queue
from tensorlap.server.http.app import create_app
from tensorlap.server.http.context import Context
from tensorlap.server.storage.tokens import digest_of

OWNER = {"Authorization": "Bearer owner"}


@pytest.fixture(params=["sqlite", pytest.param("postgresql", marks=pytest.mark.services)])
def database_url(request):
    return request.getfixturevalue("postgresql_url") if request.param == "postgresql" else None


def app_of(store, **settings):
    return create_app(Context(Queue(store), owner=digest_of("owner"), **settings))


def assert_error(response, status, code):
    assert response.status_code == status, response.text
    assert list(response.json) == ["error"]
    assert response.json["error"]["code"] == code
    assert list(response.json["error"]) == ["code", "message"]
    return response.json["error"]["message"]
