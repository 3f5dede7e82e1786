"""Split the names of folders, files and columns into their words."""

import re
import unicodedata

_CAMEL_CASE_GAP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
_LETTERS = re.compile(r"[^\W\d_]+")


def words_of(name: str) -> list[str]:
    """Return a name's runs of letters in lower case. A capital letter starts a new word.

    >>> words_of("imagesTr"), words_of("Seg_train2017"), words_of("PatientID")
    (['images', 'tr'], ['seg', 'train'], ['patient', 'id'])
    """
    plain = unicodedata.normalize("NFKC", name)
    return _LETTERS.findall(_CAMEL_CASE_GAP.sub(" ", plain).casefold())
