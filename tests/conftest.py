import pytest
from browser import chromium
from pipeline import Certificate, Image


@pytest.fixture(scope="session")
def root_ca(tmp_path_factory):
    return Certificate(tmp_path_factory.mktemp("ca"), "root")


@pytest.fixture(scope="session")
def signer(root_ca):
    return root_ca.issue("signer")


@pytest.fixture(scope="session")
def image(tmp_path_factory):
    return Image(tmp_path_factory.mktemp("image"))


@pytest.fixture(scope="session")
def evidence(image, signer):
    """The flags of berth trust that take the image to production."""
    return [*image.clean(), *signer.sign(image)]


@pytest.fixture(scope="module")
def driver():
    with chromium() as started:
        yield started
