from contextlib import ExitStack

import pytest

from benchmarks.serving import serving


@pytest.fixture
def serve(sample_bundle, tmp_path):
    """Starts cars-serve with the test's own profiles. Keywords are environment variables."""
    with ExitStack() as stack:

        def start(*options, bundle=sample_bundle, **environment):
            profiles = tmp_path / "profiles.sqlite"
            return stack.enter_context(serving(bundle, "--profiles", profiles, *options, **environment))

        yield start
