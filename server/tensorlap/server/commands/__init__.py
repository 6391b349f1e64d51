"""One thin file a command. Heavy imports go inside the function, to keep --help quick."""

from tensorlap.server.commands.bench import bench
from tensorlap.server.commands.compare import compare
from tensorlap.server.commands.export import export
from tensorlap.server.commands.import_results import import_
from tensorlap.server.commands.runtime import runtime
from tensorlap.server.commands.serve import serve
from tensorlap.server.commands.ship import ship
from tensorlap.server.commands.token import token
from tensorlap.server.commands.tune import tune
from tensorlap.server.commands.worker import worker

COMMANDS = (serve, bench, tune, ship, compare, export, import_, runtime, token, worker)
