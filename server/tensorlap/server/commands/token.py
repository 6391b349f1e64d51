from typing import Annotated, Literal

import typer

from tensorlap.common.errors import UserError
from tensorlap.common.terminal import stderr, stdout
from tensorlap.common.text import is_one_line, printable
from tensorlap.server.commands.options import Data, Database, require_data_folder

MAX_NAME_LENGTH = 100
POWERS = {"manage": "manage models, read, and add runs", "run": "read, and add runs"}


def token(
    action: Annotated[
        Literal["create", "list", "revoke"], typer.Argument(metavar="ACTION", help="create, list or revoke.")
    ],
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="Who or what the token is for.")] = None,
    manage: Annotated[bool, typer.Option("--manage", help="Let a new token add and delete models too.")] = False,
    data: Data = None,
    database: Database = None,
) -> None:
    """Make, list or revoke the tokens that let people and programs use a server."""
    from tensorlap.server.exports.console import print_blocks
    from tensorlap.server.exports.tables import Table
    from tensorlap.server.http.lan import TOKEN_NAME
    from tensorlap.server.storage.store import opened

    name = (name or "").strip()
    if action != "list" and not (name and is_one_line(name) and len(name) <= MAX_NAME_LENGTH):
        raise UserError(
            f"Give the token a name of up to {MAX_NAME_LENGTH} characters, as in: tensorlap token {action} ci"
        )
    if action != "create":
        require_data_folder(data, database)
    elif name == TOKEN_NAME:
        raise UserError(f"The name {name} is kept for the links of `serve --lan`. Choose another.")
    with opened(data, database) as store:
        known = store.tokens.all()
        if action == "list":
            rows = [
                {"Name": x.name, "Made": f"{x.created_at:%Y-%m-%d %H:%M} UTC", "Can": POWERS[x.kind]} for x in known
            ]
            print_blocks([Table(rows) if rows else "There are no tokens. Make one with `tensorlap token create NAME`."])
        elif action == "revoke":
            if not (count := store.tokens.revoke(name)):
                raise UserError(f"No token is named {name!r}. `tensorlap token list` shows them.")
            stdout.print(f"Revoked {count} token{'s' if count > 1 else ''} named {name}.")
        elif any(each.name == name for each in known):
            raise UserError(f"There is a token named {name!r} already. Revoke it, or choose another name.")
        else:
            stdout.print(store.tokens.create(name, "manage" if manage else "run"))
            stderr.print(
                printable(f"On a server that uses {store.title}, it can {POWERS['manage' if manage else 'run']}. ")
                + "It is not shown again. For a link, put #token= and the token after the server's address. "
                "For `bench --server`, set TENSORLAP_TOKEN."
            )
