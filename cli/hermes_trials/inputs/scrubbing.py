"""Replaces secrets in a config or a text by `${VARIABLE}` references, which Hermes expands."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from hermes_trials.inputs import secrets
from hermes_trials.inputs.secrets import is_opaque, is_placeholder, is_secret_name

Keys = tuple[str | int, ...]

_UNNAMED = "REDACTED"
_SHORTEST_TRACED = 8
"""A shorter secret is not looked for in other text, where it would match by chance."""

_REFERENCE = re.compile(r"\$\{[^{}]+\}")
_SCHEME = re.compile(r"(?i)(bearer|basic|token) +(?=\S+$)")
_NO_SECRET = re.compile(r"(?i)|oauth2?|none|bearer|basic|dummy|true|false")
_PATH = re.compile(r"(~|\.\.?)?/[\w./ -]*")
_PLAIN_SETTING = re.compile(r"(?i)[a-z]{1,12}|\d{1,5}|(text|application)/[\w+-]+|https?://\S+")
_HOLDS_SECRETS = {"env", "headers", "credentials", "keys", "tokens", "cookies"}
_COMMON_WORDS = {"key", "keys", "tokens", "pass", "auth"}
_NAMES_A_THING = {"id", "ids", "model", "default", "image", "ref", "commit", "sha", "path", "dir"}

_PASSWORD = re.compile(r"(?![$<{])(?=.*\d).{6,}")
_LOGIN = re.compile(r"(?<=://)(?P<user>[^\s/:@]{0,200}:)?(?P<secret>[^\s/]{1,500})(?=@[\w\[])")
_URL = re.compile(r"(?<=://)[^\s/\"']+(?P<rest>/[^\s\"']*)")
_NAME = re.compile(r"(?<![\w-])(?P<name>[\w-]{2,60}+)(?P<sign>[\"']? ?[=:] ?| is | )", re.ASCII)
_ASSIGNMENT = re.compile(
    _NAME.pattern + r"[\"']?(?:(?:[Bb]earer|Basic) )?(?P<secret>[^\s\"'&,;`]+)", re.ASCII
)


class Withheld(NamedTuple):
    keys: Keys
    variable: str


class Scrubber:
    """Remembers each secret that it has met, and removes it from later text too."""

    def __init__(self, *, wary: bool = True) -> None:
        self.withheld: list[Withheld] = []
        self._wary = wary
        """Whether to remove also what merely may be a secret."""
        self._known: dict[str, str] = {}

    def learn(self, variable: str, value: str) -> None:
        if len(value) >= _SHORTEST_TRACED and not _PATH.fullmatch(value):
            self._known.setdefault(value, variable)

    def config(self, data: Any) -> Any:
        # Twice, so that a secret is also found in the text above the key that gives it away.
        return self._config(self._config(data, ()), ())

    def text(self, text: str, where: str) -> str:
        """For prose and code, where only a secret's looks give it away."""
        return self._replace(text, (where,), _UNNAMED, _spans_in_text(text))

    def _config(self, data: Any, keys: Keys, flag: str = "") -> Any:
        match data:
            case dict():
                named = {self._key(key, keys): value for key, value in data.items()}
                return {key: self._config(value, (*keys, key)) for key, value in named.items()}
            case list():
                flags = [it if isinstance(it, str) and it[:1] == "-" else "" for it in ["", *data]]
                return [self._config(it, (*keys, n), flags[n]) for n, it in enumerate(data)]
            case bool() | None:
                return data
        text = str(data)
        start = scheme.end() if (scheme := _SCHEME.match(text)) else 0
        is_login = bool(start) and not text[start:].startswith("$") and "headers" in keys
        if is_login or self._is_secret(text[start:] if start else data, keys, flag):
            spans = [(start, len(text))]
        else:
            spans = [*_spans_in_text(text), *_spans_in_setting(text, wary=self._wary)]
        scrubbed = self._replace(text, keys, _variable(keys, flag), iter(spans))
        return data if scrubbed == text else scrubbed

    def _key(self, key: str, keys: Keys) -> str:
        return self._replace(key, keys, _UNNAMED, _spans_in_text(key))

    def _is_secret(self, value: object, keys: Keys, flag: str) -> bool:
        names = ["", "", *(key for key in keys if isinstance(key, str))]
        outer, name = names[-2:]
        text = str(value)
        literal = _REFERENCE.sub("", text)
        if _NO_SECRET.fullmatch(literal):
            return False
        if _PATH.fullmatch(literal) and not (is_opaque(text) or secrets.is_password_name(name)):
            return False
        if not isinstance(value, str) and name.lower().endswith("s"):
            return False  # A count, such as `reserve_tokens`.
        if is_secret_name(name) or (is_secret_name(flag) and "=" not in flag and text[0] != "-"):
            return True
        if not self._wary or _REFERENCE.search(text):
            return False
        if _HOLDS_SECRETS & set(secrets.words_of(outer)[-1:]):
            return not _PLAIN_SETTING.fullmatch(text)
        is_token = bool(re.fullmatch(r"\w[\w+/=.-]+", text)) and is_opaque(text)
        return is_token and not _NAMES_A_THING & set(secrets.words_of(name)[-1:])

    def _replace(
        self, text: str, keys: Keys, variable: str, spans: Iterator[tuple[int, int]]
    ) -> str:
        pieces, done = [], 0
        for count, (start, end) in enumerate(_merged([*spans, *self._spans_of_known(text)])):
            secret = text[start:end]
            if variable == _UNNAMED:
                name = self._known.get(secret, variable)
            else:
                name = f"{variable}_{count + 1}" if count else variable
            self.learn(name, secret)
            self.withheld.append(Withheld(keys, name))
            pieces += [text[done:start], f"${{{name}}}"]
            done = end
        return "".join([*pieces, text[done:]])

    def _spans_of_known(self, text: str) -> Iterator[tuple[int, int]]:
        # A password that is also a word, such as `postgres`, must not be struck from prose.
        for secret in self._known:
            if secret in text and not (secret.isalpha() and len(secret) < 2 * _SHORTEST_TRACED):
                yield from (found.span() for found in re.finditer(re.escape(secret), text))


def _merged(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if merged and start < merged[-1][1]:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def _spans_in_text(text: str) -> Iterator[tuple[int, int]]:
    yield from (it.span() for it in secrets.KEY_FORMATS.finditer(text) if not is_placeholder(it[0]))
    for found in _LOGIN.finditer(text):
        if _PASSWORD.fullmatch(found["secret"]) and found["user"]:
            yield found.span("secret")
    for found in _assignments(text):
        secret = found["secret"].rstrip(".")
        is_token = re.fullmatch(r"[\w+/=-]+", secret) and is_opaque(secret)
        is_told = found["sign"] in (" is ", ": ") and found["name"].lower() == "password"
        if (is_token or (is_told and _PASSWORD.fullmatch(secret))) and not is_placeholder(secret):
            yield found.start("secret"), found.start("secret") + len(secret)


def _spans_in_setting(text: str, *, wary: bool) -> Iterator[tuple[int, int]]:
    """In a command line or an address, which are no prose."""
    for found in _LOGIN.finditer(text):
        if (found["user"] or is_opaque(found["secret"])) and "$" not in found["secret"][:1]:
            yield found.span("secret")
    for found in _assignments(text):
        is_header = found["name"].lower().startswith(("x-", "authorization"))
        is_set = "=" in found["sign"] or found["name"].startswith("--") or is_header
        secret = found["secret"]
        is_prose = found["name"] in _COMMON_WORDS and secret.rstrip(".").isalpha()
        is_harmless = secret[0] in "$-" or _NO_SECRET.fullmatch(secret) or _PATH.fullmatch(secret)
        if is_set and not is_prose and not is_harmless:
            yield found.span("secret")
    for url in _URL.finditer(text) if wary else []:
        for step in re.finditer(r"(?<=[/=])[\w:.~%+-]+", url["rest"]):
            if is_opaque(step[0]):
                yield url.start("rest") + step.start(), url.start("rest") + step.end()


def _assignments(text: str) -> Iterator[re.Match[str]]:
    position = 0
    while name := _NAME.search(text, position):
        position = name.end()
        if is_secret_name(name["name"]) and (found := _ASSIGNMENT.match(text, name.start())):
            yield found
            if found["sign"] in ("=", ":"):
                position = found.end()


def _variable(keys: Keys, flag: str) -> str:
    """A name that depends on where the secret sat, so that a new value changes no hash."""
    steps = [str(key) for key in keys if key not in ("mcp_servers", "env", "headers")]
    if flag:
        steps[-2:] = [flag.partition("=")[0]]
    if len(steps) > 1 and steps[1].lower().startswith(steps[0].lower()):
        del steps[0]
    name = "_".join(re.findall(r"[A-Z0-9]+", "_".join(steps).upper()))
    return name if name[:1].isalpha() else f"SECRET_{name}"
