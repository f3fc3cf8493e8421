"""Compares names whatever their spelling, and finds those of longitude and latitude."""

import re
import unicodedata
from collections.abc import Sequence

# A short form must end a word, as in pickup_lat, GPSLat and lat1.
_LATITUDE = r"(?P<full>latitud(e|ine)?|breitengrad|широта|纬度|緯度)|lat(?![a-z])"
_LONGITUDE = r"(?P<full>longitud(e|ine)?|l(ä|ae)ngengrad|долгота|经度|経度)|(lon|lng|long)(?![a-z])"
_OF_DEGREES = {"n", "s", "e", "w", "north", "south", "east", "west", "deg", "degrees", "dd"}


def fold(text: str) -> str:
    """The form in which two spellings of one word are equal."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def letters_of(text: str) -> str:
    """The form in which two names are equal whatever their letter case and punctuation."""
    return "".join(filter(str.isalnum, fold(text)))


def words_of(name: str) -> list[str]:
    """The words of stnID, customer_id and "Order No."."""
    return re.findall(r"[^\W_]+|#", fold(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)))


def coordinate_pairs(names: Sequence[str]) -> list[tuple[int, int]]:
    """The positions of each longitude and its latitude, whose names are otherwise the same.

    The only two that spell the words out are a pair too. lat_pulldown and long_jump are none.
    """
    easts: dict[frozenset[str], int] = {}
    norths: dict[frozenset[str], int] = {}
    spelled_out = set()
    for at, name in enumerate(names):
        text = " ".join(words_of(name))
        east, north = re.search(_LONGITUDE, text), re.search(_LATITUDE, text)
        if (found := east or north) and not (east and north):
            rest = f"{text[: found.start()]} {text[found.end() :]}".split()
            (easts if east else norths)[frozenset(rest) - _OF_DEGREES] = at
            spelled_out |= {at} if found["full"] else set()
    pairs = [(east, norths[rest]) for rest, east in easts.items() if rest in norths]
    full = [[at for at in kind.values() if at in spelled_out] for kind in (easts, norths)]
    return pairs or ([(full[0][0], full[1][0])] if len(full[0]) == len(full[1]) == 1 else [])


def map_axes(names: Sequence[str]) -> tuple[int, int] | None:
    """The positions of longitude and latitude, if those are all the columns."""
    return next(iter(coordinate_pairs(names)), None) if len(names) == 2 else None
