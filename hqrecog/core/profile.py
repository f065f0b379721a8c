"""The stages, and the settings in which kinds of model differ. No numpy here, so the command line starts quickly."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from hqrecog.core.errors import InputError
from hqrecog.core.limits import MAX_COMPONENTS

PAPER_STAGES = ("Q", "HS", "HL", "GM")
STAGES = (*PAPER_STAGES, "RS", "MATCH")
STRICTNESS = 0.5


@dataclass(frozen=True)
class Profile:
    """Chosen once, at training. Code reads the setting that it needs, and never asks which profile it has."""

    name: str = "drawings"
    size: int = 40  # the working size; real photos of a drawing rarely show more
    mask: str = "auto"
    energy: float = 0.99  # of a family's variance; the last tenth holds the digits
    components: int = 40  # a family's most, unless asked for; each costs time in every iteration
    softness: float = 1.0  # pixels of blur that make a drawing look like a photo of it; more hides fine strokes
    edge_softness: float = 1.0  # times the usual blur on an image before its edges are taken
    one_family: bool = False
    stages: tuple[str, ...] = (*PAPER_STAGES, "MATCH")
    tolerance: float = 5e-3  # of the chain; smaller costs iterations, and seldom moves d1 by 0.01
    fitted_share: float = 0.25  # of the frame: the pixels that a colour fit samples; 0 takes all of the object's
    align: bool = True
    rotate: bool = False  # whether objects may appear at any angle
    lighting: bool = True  # whether regressions have columns for light and lens
    own_verdict: bool = False  # whether the chain judges its own answer, with no word from MATCH
    colour: float = 0.2  # of agreeing tints beside agreeing edges, in the search and the shortlist
    vividness: float = 1.5  # photos' colours are multiplied by this, as cameras and weather dull them
    reversible: bool = True  # whether a clearly refused photo is looked at as its negative too
    recurring: bool = False  # whether photos repeat the framing and the pixel values of the training images


DRAWINGS = Profile()
VIEWS = replace(
    DRAWINGS,
    name="views",
    size=64,
    softness=0,
    edge_softness=0.6,
    fitted_share=0,
    colour=0,
    vividness=1,
    recurring=True,
    reversible=False,
)
PAPER = Profile(
    "the paper's settings", size=76, mask="triangle", energy=0.9, components=MAX_COMPONENTS, softness=0,
    one_family=True, stages=PAPER_STAGES, tolerance=1e-3, align=False, lighting=False, own_verdict=True,
    reversible=False,
)  # fmt: skip


def parse_stages(stages: str | Iterable[str]) -> tuple[str, ...]:
    """Stage names from a list or a comma-separated string, in any letter case."""
    names = tuple(name.upper() for name in (stages.replace(",", " ").split() if isinstance(stages, str) else stages))
    unknown = [name for name in names if name not in STAGES]
    if unknown or not names:
        raise InputError(f"{unknown[0] if unknown else ''!r} is not a stage; the stages are {', '.join(STAGES)}")
    if len(set(names)) < len(names):
        raise InputError("a stage can run only once")
    return names
