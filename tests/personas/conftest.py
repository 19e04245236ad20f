import pytest

import segflow as sf
from tests.personas.planted import TABLE


@pytest.fixture(scope="session")
def fitted():
    return sf.Personas(k_range=(2, 6)).fit(TABLE)
