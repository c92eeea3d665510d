"""A crontab's lines as Shell jobs."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from jobs.domain.destinations import split_addresses
from jobs.domain.errors import BadSchedule
from jobs.domain.zones import find_zone
from jobs.transfer.arrivals import Arrival, Keys, Options
from jobs.transfer.files import Faults

_VARIABLE = re.compile(r"\s*(\"[^\"=]+\"|'[^'=]+'|[^\s=#*@\d][^\s=]*)\s*=(.*)")
_ENTRY = re.compile(r"\s*-?(?P<times>@\w+|[\d*]\S*(?:\s+\S+){4})\s+(?P<rest>\S.*)")
_ONLY_EVER_USERS = ("root", "www-data", "nobody")
_NOT_PASSED_ON = ("MAILTO", "CRON_TZ", "SHELL")
_SECRET_NAME = re.compile("PASSW|SECRET|TOKEN|_KEY$")


def is_crontab(lines: Sequence[str]) -> bool:
    return any(_ENTRY.match(line) for line in lines)


def has_user_column(lines: Sequence[str]) -> bool:
    return any(
        (entry := _ENTRY.match(line)) and entry["rest"].split()[0] in _ONLY_EVER_USERS for line in lines
    )


def read_crontab(
    lines: Sequence[str], options: Options, faults: Faults, *, system: bool
) -> Iterator[Arrival]:
    variables: dict[str, str] = {}
    keys, comment = Keys(), ""
    for number, line in enumerate(lines, 1):
        line = line.rstrip("\r\n")
        above, comment = comment, ""
        if not line.strip() or line.lstrip().startswith("#"):
            comment = line.strip("# \t")
        elif assignment := _VARIABLE.fullmatch(line):
            name, value = _unquoted(assignment[1]), _unquoted(assignment[2].strip())
            try:
                variables[name] = find_zone(value).key if name == "CRON_TZ" and value else value
            except BadSchedule as error:
                faults.add(f"Line {number}, column {assignment.start(2) + 1}", str(error))
        elif (entry := _ENTRY.fullmatch(line)) and (not system or len(entry["rest"].split()) > 1):
            user, text = entry["rest"].split(None, 1) if system else ("", entry["rest"])
            columns = {
                "cron": f"column {entry.start('times') + 1}",
                "params": f"column {len(line) - len(text) + 1}",
            }
            times, text = " ".join(entry["times"].split()), text.rstrip()
            arrival = Arrival(f"Line {number}", text, columns=columns)
            if times.lower() == "@reboot":
                arrival.left_out = "@reboot has no counterpart. Use the machine's service manager."
            else:
                arrival.key = keys.of("cron", str(options.host).strip().lower(), user, times, text)
                arrival.keywords = _keywords(text, variables, arrival.warnings)
                zone = variables.get("CRON_TZ") or options.timezone
                arrival.keywords |= {"cron": times, "timezone": zone, "description": above[:3000]}
                if user:
                    arrival.warnings.append(f"cron ran it as {user}; here it runs as the node's own user.")
            yield arrival
        else:
            wanted = f"five time fields{', a user' if system else ''} and a command"
            faults.add(
                f"Line {number}, column 1", f"{line.strip()!r:.80} is neither NAME=value nor {wanted}."
            )


def _keywords(text: str, variables: dict[str, str], warnings: list[str]) -> dict[str, Any]:
    command, stdin = _split_at_percent(text)
    passed = {name: value for name, value in variables.items() if name not in _NOT_PASSED_ON}
    params = {
        "command": command,
        "env": [f"{name}={value}" for name, value in passed.items()],
        "stdin": stdin or None,
        "shell": variables.get("SHELL") or None,
        "cwd": variables.get("HOME") or "~",  # Where cron starts a command.
    }
    recipients = split_addresses(variables.get("MAILTO"))
    addresses = [each for each in recipients if "@" in each]
    for each in recipients:
        if each not in addresses:
            warnings.append(f"MAILTO's {each} is a local mailbox, which gets no mail. Give the job a sender.")
    for name in passed:
        if name in ("RANDOM_DELAY", "MAILFROM"):
            warnings.append(f"{name} has no effect here.")
        elif _SECRET_NAME.search(name):
            warnings.append(
                f"{name} will show in the job's parameters. Make it a secret (SCHEDULER_SECRETS)."
            )
    title = command.strip()
    return {
        "command": "Shell",
        "params": params,
        "title": title if len(title) <= 100 else f"{title[:99]}…",
        "sender": addresses or None,
        "mail_output": bool(addresses),
    }


def _split_at_percent(text: str) -> tuple[str, str]:
    r"""The first % ends the command, later ones end lines of its input, and \% is a plain %."""
    command, _, stdin = re.sub(
        r"\\.|%", lambda match: {"%": "\n", "\\%": "%"}.get(match[0], match[0]), text
    ).partition("\n")
    return command, stdin and stdin.removesuffix("\n") + "\n"


def _unquoted(text: str) -> str:
    return text[1:-1] if len(text) > 1 and text[0] == text[-1] and text[0] in "\"'" else text
