"""The little that the harness sets in a profile. Every other default stays as it is shipped."""

from typing import Any

OVERLAY: dict[str, Any] = {
    # A copied profile may aim at its owner's real host.
    "terminal": {"backend": "local"},
    # Both download at run time, which stalls without a network.
    "security": {"tirith_enabled": False, "allow_lazy_installs": False},
    # No self-editing in the background after ten tool calls.
    "skills": {"creation_nudge_interval": 0},
    "memory": {"nudge_interval": 0},
    # Cached responses would make five trials one sample.
    "openrouter": {"response_cache": False},
}
