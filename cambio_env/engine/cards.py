"""Card faces. A kind decides a card's value and power; a face is a kind in one of its suits."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from cambio_env.compiler.jit import compiled
from cambio_env.errors import CambioError, WrongType, brief, is_list

KINDS = ("A", "2", "3", "4", "5", "6", "7", "8", "9", "10", "J", "Q", "red_king", "black_king", "joker")
NUM_KINDS = len(KINDS)
QUEEN, RED_KING, BLACK_KING = KINDS.index("Q"), KINDS.index("red_king"), KINDS.index("black_king")
MAX_COPIES = 8
MAX_CARDS = NUM_KINDS * MAX_COPIES
NUM_SUITS = 4

_OWN_NAMES = {"red_king": ("KH", "KD") * 2, "black_king": ("KS", "KC") * 2, "joker": ("JK",) * NUM_SUITS}
FACE_NAMES = tuple(name for kind in KINDS for name in _OWN_NAMES.get(kind, [kind + suit for suit in "SHDC"]))
_FACES = {name: FACE_NAMES.index(name) for name in FACE_NAMES}


@compiled
def kind_of_face(face: int) -> int:
    return (face & 0x7F) // NUM_SUITS  # the mask tells the compiler that no face is negative


@compiled
def rank_of_kind(kind: int) -> int:
    """What snaps match on: the kind, with all Kings as one."""
    return RED_KING if kind == BLACK_KING else kind


def full_deck(counts: Mapping[str, int]) -> list[int]:
    """The faces of a deck with so many cards of each kind, in a fixed order."""
    return [
        _FACES[FACE_NAMES[index * NUM_SUITS + copy % NUM_SUITS]]
        for index, kind in enumerate(KINDS)
        for copy in range(counts[kind])
    ]


def parse_card(name: object) -> int:
    face = _FACES.get(name.strip().upper()) if isinstance(name, str) else None
    if face is None:
        raise CambioError(f"unknown card {brief(name)}: write rank then suit, as in AS, 10H or QD, or JK for a Joker")
    return face


def check_card_list(names: object) -> None:
    if not is_list(names):
        raise WrongType(f"a deck is a list of card names, such as ['AS', '10H'], not {brief(names)}")


def parse_cards(names: Sequence[str], available: Iterable[int]) -> list[int]:
    """The faces of named cards, all of which must be among `available`."""
    check_card_list(names)
    faces, stock = [parse_card(name) for name in names], Counter(available)
    for face, wanted in Counter(faces).items():
        if wanted > stock[face]:
            raise CambioError(f"impossible deck: {wanted} of {FACE_NAMES[face]} wanted, but it holds {stock[face]}")
    return faces
