from pathlib import Path

import pytest

import liftplan
from liftplan.cli import app, main
from scenarios.simulate.campaigns import spec_of
from scenarios.simulate.draw import simulate


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real trials are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def coupons():
    """A small simulated coupon campaign."""
    return simulate("coupons", rows=6000, customers=4000, seed=3)


@pytest.fixture(scope="session")
def coupon_run(coupons):
    return liftplan.run(spec_of(coupons, budget=900))


@pytest.fixture
def command(capsys):
    """Runs the command line in this process. Gives the exit code, stdout and stderr."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def demo_folder(tmp_path_factory):
    """What `liftplan demo` writes. Copy it before changing it."""
    folder = tmp_path_factory.mktemp("demo")
    app(["demo", str(folder)], standalone_mode=False)
    return folder
