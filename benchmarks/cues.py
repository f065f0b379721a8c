"""Which cues each part of the decision may use, and which way: 1 if more is better, -1 if worse, 0 for circumstances.

A circumstance says how much the other cues can show, as the resolution does.
"""

from hqrecog.core.detect.detection import RANKING, SCREENING
from hqrecog.core.recognize.decision import (
    CLUTTER,
    COLOURS,
    COVERED,
    DETAILS,
    LETTERS,
    LOCAL,
    OVERRULING,
    POOR_FIT,
    PRINT,
    PROMISING,
    RUNNER_UP,
    SETTLED,
)
from hqrecog.core.recognize.scorers.settling import PREFIX


def _signs(better="", worse="", circumstances=""):
    return {
        name: sign
        for sign, names in ((1, better), (-1, worse), (0, circumstances))
        for name in names.split(", ")
        if name
    }


EDGES = _signs("rough edges, edges, visible edges, visible details, details", "autocorrelation")
POSE = _signs("", "skew, stretch, off centre", "size")
ELASTIC = _signs(
    "bent edges, bent details, bent visible edges, bent visible details, directions, density",
    "worst edges, extra edges, missing edges",
    "bending",
)
SAME, OBJECT = _signs("same"), _signs("object")
NETWORK = SAME | OBJECT | _signs("", "", "defaced")
CHAIN_VOTE = _signs("chain")
RIVALS = _signs("against neighbours, against turned", "", "isolation")
HUE = _signs("hue, hue pattern", "hue clash, pattern clash, cast", "saturation")
COLOUR_FIT = _signs(
    "",
    "misfit in details, worst in own inks, worst in the core, worst uncovered, erased",
    "gain, blur, misfit, usual misfit, misfit at the rim",
)
HIDDEN = _signs(
    "", "", "edges shown, details shown, differences shown, differences uncovered, foreign, covered, details covered"
)
VIEWING = _signs("", "", "resolution, extent, colourless")
PHOTO = VIEWING | _signs("", "", "contrast")
LEARNT = _signs("", "", "learnt, exemplar")
FINE_PRINT = _signs("print edges")
STANDING = _signs(
    "lead, labels",
    "",
    "rival's rough edges, rival's bent edges, rival's bent visible details, rival's worst in own inks, rival's same",
)
LEADERS_FIT = {PREFIX + name: 0 for name in ("noise", "misfit", "worst misfit", "fine print")}
ALL = EDGES | POSE | ELASTIC | RIVALS | HUE | COLOUR_FIT | CHAIN_VOTE | HIDDEN | PHOTO | LEARNT | FINE_PRINT
ALL |= NETWORK
VIEWS = _signs("fitted edges, edges found, fitted values, rough edges", "misfit")
CHAIN = _signs("lead", "distance, noise")

_ROUGH = _signs("rough edges, edges, visible edges, rough details, rough visible details, chain", "", "resolution")
FIRST_CUES = _ROUGH | _signs("", "autocorrelation") | LEARNT
_LEADER = HUE | _signs(
    "",
    "worst edges, extra edges, missing edges, worst misfit, worst in the core, skew",
    "lead, size, noise, contrast, misfit, fine print, colourless",
)
SETTLING_CUES = _ROUGH | _signs("", "", "autocorrelation, crowding, chain's distance")
SETTLING_CUES |= {PREFIX + name: sign for name, sign in _LEADER.items()}
PROMISING_CUES = dict.fromkeys(SETTLING_CUES, 0) | FIRST_CUES | _signs("extent", "crowding")
_RANKED = _signs("likeness, standing, votes", "choice", "breadth, region, figure")
SEARCH_CUES = {
    RANKING: _RANKED,
    SCREENING: _RANKED | _signs("rough edges, outline, colour edges", "autocorrelation, crowding"),
}
SCORES = {"drawings": ALL, "views": VIEWS}
# Whether there is a fit at all, and whether one spot stands out, are asked of few cues, so that little excuses those.
TESTS = {
    "drawings": {
        POOR_FIT: EDGES
        | _signs("bent edges, bent visible edges, directions, hue pattern, lead", "skew")
        | OBJECT
        | LEARNT
        | VIEWING,
        COLOURS: HUE | SAME | OBJECT | HIDDEN | PHOTO | _signs("", "", "gain, misfit, blur, usual misfit"),
        RUNNER_UP: {name: sign for name, sign in ALL.items() if sign} | _signs("lead") | LEARNT,
        CLUTTER: ALL | _signs("lead, extent", "crowding"),
        LETTERS: ALL | LEADERS_FIT | _signs("lead", "crowding, extent"),
        PRINT: _signs(
            "same",
            "print seen, print misfit, worst print",
            "misfit at the rim, misfit, bending, blur, foreign, resolution, contrast",
        ),
        COVERED: ALL | _signs("lead"),
        DETAILS: ALL | STANDING | LEADERS_FIT | _signs("", "", "crowding"),
        OVERRULING: ALL | STANDING,
        LOCAL: LEARNT
        | SAME
        | FINE_PRINT
        | _signs(
            "against turned",
            "worst in own inks, worst in the core, erased, missing edges",
            "usual misfit, misfit at the rim, bending, details covered",
        ),
    },
    "views": {
        POOR_FIT: VIEWS | _signs("lead"),
        CLUTTER: VIEWS | _signs("lead"),
        RUNNER_UP: VIEWS | _signs("lead"),
        DETAILS: VIEWS | _signs("lead, labels"),
    },
    "chain": {POOR_FIT: CHAIN, RUNNER_UP: CHAIN, DETAILS: CHAIN},
}
DAMAGE_CUES = {"drawings": ALL | LEADERS_FIT, "views": VIEWS, "chain": CHAIN}
# The share of each kind of wrong answer in the trials that may pass its own test. Other tests stop most of those.
# For the two tests of scenes, it is the share of the false finds that no test of a box stops.
BUDGETS = {
    "drawings": {
        POOR_FIT: 0.04,
        CLUTTER: 0.045,
        LETTERS: 0.035,
        PRINT: 0.1,
        COLOURS: 0.065,
        RUNNER_UP: 0.125,
        COVERED: 0.007,
        DETAILS: 0.035,
        LOCAL: 0.42,
        OVERRULING: 0.003,
        SETTLED: (0.0004, 0.006),  # of the wrong answers that the other tests refuse, and of the damaged objects
        PROMISING: 0.003,  # not of wrong answers, but of the right ones that it may stop
        RANKING: 0.011,  # of the false proposals; more finds dimmer objects, slowly
        SCREENING: 0.28,
    },
    "views": {POOR_FIT: 0.01, CLUTTER: 0.05, RUNNER_UP: 0.1, DETAILS: 0.05, RANKING: 0.07, SCREENING: 0.2},
    "chain": {POOR_FIT: 0.01, RUNNER_UP: 0.05, DETAILS: 0.25},
}
