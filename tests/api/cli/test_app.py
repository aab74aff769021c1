import pytest
from typer.main import get_command

from api.cli.app import MODULES, program


@pytest.mark.parametrize("commands", [each.split() for each in MODULES.values()], ids=MODULES)
def test_a_command_loads_its_own_module_and_no_other(commands):
    assert list(get_command(program(commands[0])).commands) == commands
