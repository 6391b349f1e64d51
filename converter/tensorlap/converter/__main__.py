from tensorlap.converter.commands import COMMANDS
from tensorlap.converter.terminal import run_commands

run_commands("python -m tensorlap.converter", COMMANDS)
