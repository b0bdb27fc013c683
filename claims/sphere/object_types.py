"""The types that catalogues give, reduced to the paper's three: star, constellation and other."""

import re
import unicodedata

# SIMBAD and OpenNGC put an asterisk in the code of every star, and in these, which are not stars.
_STARRED_OTHERS = {"cl*", "cluster*", "as*", "assoc*", "*ass", "st*", "sn*"}
_STAR_ENDINGS = re.compile(
    r"\b(stars?|binary|bin|double|variable|supergiant|sg|cepheid|cep|mira|lyr(ae)?|nova|pulsar|psr"
    r"|yso|[lh]xb|(red|white|brown|blue) (dwarf|giant))$"
)
_SPECTRAL_TYPE = re.compile(r"[OBAFGKM]\d(\.\d)? ?[IV]+\S*")


def object_type(text: str) -> str:
    """The type for a code or a description. One that is blank or unknown is "other".

    Example:
        >>> [object_type(text) for text in ("V*", "Star in cluster", "Cluster of stars", "OCl")]
        ['star', 'star', 'other', 'other']
    """
    text = unicodedata.normalize("NFKC", text).strip()
    if "*" in text and " " not in text:
        code = text.casefold().removesuffix("_candidate").rstrip("?")
        return "other" if code in _STARRED_OTHERS else "star"
    spaced = re.sub(r"(?<=[a-zR])(?=[A-Z][a-z]|SG)", " ", text).casefold()  # as in "WhiteDwarf"
    # The noun that says what it is comes last before any qualifier.
    head = re.split(r" (?:in|of|with) |\(", re.sub(r"^\(|\s+", " ", spaced))[0]
    words = " ".join(re.findall(r"[^\W_]+", head))
    if re.search(r"\bconstellations?$", words):
        return "constellation"
    return "star" if _STAR_ENDINGS.search(words) or _SPECTRAL_TYPE.fullmatch(text) else "other"
