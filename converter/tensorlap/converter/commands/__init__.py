"""One thin file a command. Heavy imports go inside the function, to keep --help quick."""

from tensorlap.converter.commands.convert import convert
from tensorlap.converter.commands.inspect import inspect
from tensorlap.converter.commands.split import split

COMMANDS = (convert, inspect, split)
