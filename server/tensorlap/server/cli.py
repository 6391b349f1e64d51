from tensorlap.converter.commands import COMMANDS as CONVERTER_COMMANDS
from tensorlap.converter.terminal import run_commands
from tensorlap.server.commands import COMMANDS


def main() -> None:
    run_commands("tensorlap", [*CONVERTER_COMMANDS, *COMMANDS])
