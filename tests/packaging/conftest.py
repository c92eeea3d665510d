import pytest

from tests.packaging.installing import build_wheel, copy_checkout, install


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    return build_wheel(copy_checkout(tmp_path_factory.mktemp("wheel") / "checkout"))


@pytest.fixture(scope="session")
def installed(wheel, tmp_path_factory):
    return install(wheel, tmp_path_factory.mktemp("installed"))
