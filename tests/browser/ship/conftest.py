import pytest

from tensorlap.converter import convert
from tests.support.commands import tensorlap


@pytest.fixture(scope="session")
def colour_bundle(colours, tmp_path_factory):
    return convert(colours / "colours.keras", tmp_path_factory.mktemp("bundle"), samples=colours / "photos").path


@pytest.fixture(scope="session")
def colour_site(colour_bundle, tmp_path_factory):
    tensorlap("ship", colour_bundle, site := tmp_path_factory.mktemp("site"))
    return site
