"""The base of plain results, such as statistics."""

from typing import Any


class Record:
    """Read-only fields, taken by name from a C struct. Unlike a tuple it can gain fields later."""

    def __init__(self, struct: Any = None, **given: Any) -> None:
        for name in type(self).__annotations__:
            value = given[name] if name in given else getattr(struct, name)
            vars(self)[name] = value.decode(errors="replace") if isinstance(value, bytes) else value

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"{type(self).__name__} is read-only")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __repr__(self) -> str:
        fields = (f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_"))
        return f"{type(self).__name__}({', '.join(fields)})"
