import pytest

from tests.support.homes import DaemonProcess


@pytest.fixture
def machines(home):
    """A function that returns a daemon for each name. They talk over loopback, and announce nothing."""
    made = []

    def make(*names):
        for name in names:
            machine = DaemonProcess(home.another(name))
            machine.home.configure(f'[sync]\nname = "{name}"')
            made.append(machine)
        return made[-len(names) :]

    yield make
    for machine in made:
        machine.stop(kill=True)
