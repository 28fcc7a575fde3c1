"""A log of payments. Now and then an account takes money from several victims within two days."""

import numpy as np

_ACCOUNTS, _HONEST, _SCAMS = 300, 4000, 40
_DAY = 24 * 60  # times are in minutes
_DAYS, _CHECKED = 90, 80  # the payments of the last ten days have no label yet


def files() -> dict[str, list[str]]:
    rng = np.random.default_rng(0)
    payees = rng.integers(1, 60, (_ACCOUNTS, 4))  # each account's usual ones, counted on from it
    payments = []
    for sender in rng.integers(_ACCOUNTS, size=_HONEST):
        step = rng.choice(payees[sender]) if rng.random() < 0.9 else rng.integers(1, _ACCOUNTS)
        minute, amount = rng.integers(_DAYS * _DAY), rng.lognormal(3.7, 0.9)
        payments.append((minute, sender, (sender + step) % _ACCOUNTS, amount, "no"))
    for start in np.linspace(0, (_DAYS - 2) * _DAY, _SCAMS, dtype=int):
        thief, *victims = rng.choice(_ACCOUNTS, rng.integers(4, 9), replace=False)
        for victim in victims:
            minute, amount = start + rng.integers(2 * _DAY), rng.lognormal(4.8, 0.7)
            payments.append((minute, victim, thief, amount, "yes"))

    log, truth = ["id,time,sender,receiver,amount,channel,fraud"], ["id,fraud"]
    for number, (minute, sender, receiver, amount, fraud) in enumerate(sorted(payments)):
        time = str(np.datetime64("2024-01-01T00:00") + minute).replace("T", " ")
        channel = rng.choice(["app", "web", "branch"])
        label = fraud if minute < _CHECKED * _DAY else ""
        log.append(f"t{number},{time},a{sender},a{receiver},{amount:.2f},{channel},{label}")
        truth.append(f"t{number},{fraud}")
    return {"payments.csv": log, "true-fraud.csv": truth}
