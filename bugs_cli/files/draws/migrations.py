"""The documents of saved runs in earlier formats, brought up to the present one."""

from typing import Any

from bugs_cli.files.archive import field

Document = dict[str, Any]


def from_version_1(document: Document) -> Document:
    """Version 1 has the same members, but lacks some keys. Its digest matches no later engine."""
    lacking: Document = {"inputs": [], "needs": [], "overridden": [], "warnings": []}
    lacking |= {"engine": {"version": "0.1.0", "digest": ""}, "inherited": 0}
    schedule = {"may_extend": False, "may_discard": False} | field(document, "schedule", dict)
    return lacking | document | {"version": 2, "schedule": schedule}
