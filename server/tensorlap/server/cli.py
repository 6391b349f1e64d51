from tensorlap.common.terminal import run_commands
from tensorlap.converter.commands import COMMANDS as CONVERTER_COMMANDS
from tensorlap.server.commands import COMMANDS


def main() -> None:
    run_commands("tensorlap", [*CONVERTER_COMMANDS, *COMMANDS])
