"""Recognises secrets by their names and by their looks."""

import re
from functools import lru_cache

_SECRET_WORD = re.compile(
    r"\w*(token|secret|password|passwd|passphrase|pwd|apikey)|(access|auth|secret|private)?keys?"
    r"|(ssh|db|pg|smtp|admin)?pass(code)?|tokens|passwords|pw|pin|pat"
    r"|credentials?|cookies?|auth|authorization|bearer|dsn|sig|signature"
)
_TRAILING_WORDS = {"hash", "value", "b", "base", "json", "header", "old", "new", "prod", "backup"}
_INNOCENT_NAMES = {"record_key", "session_key", "provider_key", "public_key", "max_tokens", "pin"}
_CREDENTIAL = re.compile(r"(password|passwd|passphrase|\bsecret|\bapi ?key)\b")
_ABOUT_ONE = {"env", "var", "name", "id", "file", "path", "url", "uri", "cmd", "command", "prompt"}
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

KEY_FORMATS = re.compile(
    r"(?<![\w-])(?:"
    r"(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|xapp-|xai-|AIza|nvapi-"
    r"|tvly-|pplx-|whsec_|ya29\.)[\w-]{16,}"
    r"|(?:hf|gsk|npm|ntn)_[A-Za-z0-9]{30,}"
    r"|A[KS]IA[A-Z0-9]{16}"
    r"|eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]+"
    r"|\d{8,10}:AA[\w-]{30,}"
    r"|(?<=hooks\.slack\.com/services/)\w+/\w+/\w{20,}"
    r"|(?<=/api/webhooks/)\d{15,}/[\w-]{40,}"
    r"|-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[\w\s+/=\\:,]{40,}(?:-----END [A-Z ]{0,31}-----)?"
    r")",
    re.ASCII,
)
_PLACEHOLDER = re.compile(r"(?i)xxxx|your|example|placeholder|\.\.\.")
_RUN = re.compile(r"[A-Za-z0-9]{16,}")
_UUID = re.compile(r"(?i)[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)]


@lru_cache(maxsize=2**14)
def is_secret_name(name: str) -> bool:
    """`api_key` and `botToken` are; `key_env`, `token_file` and `max_tokens` are not."""
    words = words_of(name)
    while words and words[-1] in _TRAILING_WORDS:
        words.pop()
    if not words or name in _INNOCENT_NAMES:
        return False
    return bool(_SECRET_WORD.fullmatch(words[-1]))


def is_password_name(name: str) -> bool:
    return name.lower().endswith(("password", "passwd", "passphrase", "secret", "token"))


def names_a_credential(name: str) -> bool:
    """`API_KEY_WORK` and `password_admin` do; `api_key_env` and `page_token` do not."""
    words = words_of(name)
    return bool(_CREDENTIAL.search(" ".join(words))) and words[-1] not in _ABOUT_ONE


def is_placeholder(text: str) -> bool:
    return bool(_PLACEHOLDER.search(text))


def is_opaque(text: str) -> bool:
    """Whether `text` holds something that no person would have made up."""
    if KEY_FORMATS.search(text) or _UUID.search(text):
        return True
    return any(_is_random(run) for run in _RUN.findall(text))


def _is_random(run: str) -> bool:
    # An identifier such as `parseBase64Header` has one number, and words of some length.
    numbers = len(re.findall(r"\d+", run))
    return len(set(run)) >= 8 and (numbers >= 2 or len(run) < 3 * (numbers + len(words_of(run))))
