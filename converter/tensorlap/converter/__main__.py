from tensorlap.common.terminal import run_commands
from tensorlap.converter.commands import COMMANDS

run_commands("python -m tensorlap.converter", COMMANDS)
