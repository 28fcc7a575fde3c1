"""The reference's tables of options, made from the commands themselves."""

import typer.main

from nodewise.cli import application
from nodewise.cli.help import SECTIONS

COMMANDS = typer.main.get_command(application()).commands
OWN = "Options of single commands"


def option_tables():
    users = {}  # each option, as one or more commands describe it
    for name, command in COMMANDS.items():
        for p in command.params:
            if p.opts[0].startswith("--"):
                default = "" if p.default in (None, False) else f" Default: {p.default}."
                users.setdefault((p.opts[0], p.metavar, p.help + default), []).append(name)

    places = {f"--{flag}": title for title, flags in SECTIONS.items() for flag in flags.split()}
    order = list(places)
    tables = {title: [] for title in [*SECTIONS, OWN]}
    for key in sorted(users, key=lambda key: order.index(key[0]) if key[0] in order else 0):
        flag, metavar, meaning = key
        usage = f"{flag} {metavar or ''}".strip().replace("|", r"\|")
        taken_by = "any" if {*users[key]} >= COMMANDS.keys() - {"demo"} else ", ".join(users[key])
        tables[places.get(flag, OWN)].append(f"| `{usage}` | {taken_by} | {meaning} |\n")
    head = "| Option | Commands | Meaning |\n|---|---|---|\n"
    return (
        "".join(f"\n### {title}\n\n{head}{''.join(rows)}" for title, rows in tables.items()) + "\n"
    )
