"""The names of the stages. This module imports no numpy, so that the command line can check them cheaply."""

from collections.abc import Iterable

from hqrecog.core.errors import InputError

PAPER_STAGES = ("Q", "HS", "HL", "GM")
DEFAULT_STAGES = (*PAPER_STAGES, "MATCH")
STAGES = (*PAPER_STAGES, "RS", "MATCH")
STRICTNESS = 0.5


def parse_stages(stages: str | Iterable[str]) -> tuple[str, ...]:
    """Stage names from a list or a comma-separated string, in any letter case."""
    names = tuple(name.upper() for name in (stages.replace(",", " ").split() if isinstance(stages, str) else stages))
    unknown = [name for name in names if name not in STAGES]
    if unknown or not names:
        raise InputError(f"{unknown[0] if unknown else ''!r} is not a stage; the stages are {', '.join(STAGES)}")
    if len(set(names)) < len(names):
        raise InputError("a stage can run only once")
    return names
