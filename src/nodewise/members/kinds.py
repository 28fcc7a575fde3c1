"""Members to and from a model file."""

from collections.abc import Mapping
from typing import Any

from nodewise.members.dated import DatedMember
from nodewise.members.linear import Linear
from nodewise.members.member import Member
from nodewise.members.network import NetworkMember
from nodewise.members.patterns import Patterns
from nodewise.members.propagation import Propagation
from nodewise.members.smoothed_words import SmoothedWords
from nodewise.members.student import Student
from nodewise.members.trees import Trees
from nodewise.members.typed import TypedMember

_KINDS: dict[str, type[Member]] = {
    kind.kind: kind
    for kind in (
        DatedMember,
        Linear,
        NetworkMember,
        Patterns,
        Propagation,
        SmoothedWords,
        Student,
        Trees,
        TypedMember,
    )
}


def member_state(member: Member) -> dict[str, Any]:
    return {"kind": member.kind, **member.state()}


def restore_member(state: Mapping[str, Any]) -> Member:
    return _KINDS[state["kind"]].from_state(state)
