import pytest

pytest.register_assert_rewrite("tests.experiments.runs")


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """The workdir of the toy config, trained in one go by the command on one device."""
    from tests.experiments import runs

    workdir = tmp_path_factory.mktemp("unbroken")
    runs.run(workdir)
    return workdir
