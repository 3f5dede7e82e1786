"""What the name of a column or a folder suggests. The values have the last word."""

import re
from collections.abc import Iterable, Mapping
from enum import Enum, auto

from foldproof.utils.parts import Part
from foldproof.utils.words import words_of


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


class Hint(Enum):
    """What a field's name says about its values."""

    NONE = auto()
    # A person or a recording, however few there are.
    PERSON = auto()
    # Something that may be numbered anew for each person, or be a kind rather than a thing.
    THING = auto()
    ATTRIBUTE = auto()
    TIME = auto()


_PEOPLE = _words(
    "patient pat pid mrn subj participant speaker donor volunteer paciente paziente pacjent hasta "
    "patienten пациент 患者 病人 환자"
)
_THINGS = _words(
    "group subject sub person user author writer signer actor driver student customer client "
    "family household animal mouse individual identity case lesion nodule study series exam "
    "accession admission encounter visit session slide wsi specimen video vid clip movie "
    "sequence seq scene track tracklet recording device"
)
_FEW_BUT_IDS = _words("group subject sub person user author writer signer actor driver video")
_ATTRIBUTES = _words(
    "age sex gender race ethnicity weight height width depth length size area volume bmi count "
    "score grade stage level rating price view side laterality position orientation modality type "
    "category class label diagnosis finding findings site center centre hospital clinic scanner "
    "vendor manufacturer camera cam domain country state city region language format license "
    "licence blood batch slice frame channel fold x y z w h xmin ymin xmax ymax "
    "alter edad idade âge età 年龄"
)
_TIMES = _words("date time timestamp year month week day hour minute datum fecha")
_ID_WORDS = _words("id ids uid uuid guid identifier key no nr num number code name instance")
_DOMAINS = _words("domain site center centre hospital")
_LABELS = _words(
    "class classes label labels category target diagnosis dx y species outcome sentiment finding "
    "klasse clase classe etiqueta categoria kategorie diagnose diagnostico 标签 类别"
)
_VIEWS = _words("left right l r od os cc mlo ap pa lat lateral front frontal back top side rgb ir")
_GRADES = _words("grade stage level rating type")
_PART_COLUMNS = _words("split set subset partition part fold kfold usage phase dataset")

_PART_WORDS: dict[str, Part] = {
    **dict.fromkeys(
        _words(
            "train training trainval tr trn learn entrenamiento treino treinamento entrainement "
            "entraînement apprentissage addestramento обучение 训练 训练集 学習 훈련"
        ),
        "train",
    ),
    **dict.fromkeys(
        _words(
            "val valid validation validate va dev devel development eval evaluation crossval "
            "validacion validación validacao validação validazione validierung 验证 验证集 検証"
        ),
        "val",
    ),
    **dict.fromkeys(
        _words(
            "test tests testing ts te tst holdout heldout query gallery prueba teste тест 测试 "
            "测试集 テスト 테스트"
        ),
        "test",
    ),
}
_GLUED_PART = re.compile(
    r"(?:data|[xy])?(train|valid|val|test)(?:ing|ation)?s?"
    r"(?:(?:data)?set|dat(?:a|en)|images?|imgs?|list|annot\w*|labels?|masks?|files?|split|[ab])?"
)
_PART_IN_NAME = re.compile(
    r"(?i:train(?:ing|val)?|valid(?:ation)?|(?<![a-z])(?:val|dev|eval)|test(?:ing)?)|T[rs]$"
)


def hint_of(name: str) -> Hint:
    """Judge a field's name by its last word that does not just mean "id".

    >>> hint_of("PatientName"), hint_of("patient_age"), hint_of("order_id"), hint_of("site_id")
    (<Hint.PERSON: 2>, <Hint.ATTRIBUTE: 4>, <Hint.THING: 3>, <Hint.ATTRIBUTE: 4>)
    """
    head, says_id = _head_word(name)
    if head in _PEOPLE:
        return Hint.PERSON
    if head in _TIMES:
        return Hint.TIME
    if head in _ATTRIBUTES or (head == "group" and _ATTRIBUTES.intersection(words_of(name))):
        return Hint.ATTRIBUTE
    is_sample_id = head in ("", "image", "img", "sample", "file", "row", "photo")
    return Hint.THING if head in _THINGS or (says_id and not is_sample_id) else Hint.NONE


def _head_word(name: str) -> tuple[str, bool]:
    """Return the word that says what a field is about, and whether "id" or the like follows it."""
    words = words_of(name)
    says_id = False
    while words and words[-1] in _ID_WORDS:
        says_id |= words.pop().endswith("id")
    head = words[-1] if words else ""
    # Column names have lost their capitals, so PatientName is one word.
    for ending in _ID_WORDS:
        if head.removesuffix(ending) in _PEOPLE | _THINGS and head not in _PEOPLE | _THINGS:
            return head.removesuffix(ending), True
    return head, says_id


def suggests_label(name: str) -> bool:
    return _head_word(name)[0] in _LABELS


def suggests_grade(name: str) -> bool:
    """Say whether a column is named like a property that is often what a model predicts."""
    return _head_word(name)[0] in _GRADES


def suggests_people(name: str) -> bool:
    """Say whether even two or three values of a field with this name may be people or videos."""
    return _head_word(name)[0] in _PEOPLE | _FEW_BUT_IDS


def suggests_view(name: str) -> bool:
    return not _VIEWS.isdisjoint(words_of(name))


def suggests_domain(name: str) -> bool:
    return _head_word(name)[0] in _DOMAINS


def suggests_parts(name: str) -> bool:
    return _head_word(name)[0] in _PART_COLUMNS


def part_named(name: str) -> Part | None:
    """Return the part that a name suggests, if it suggests just one.

    >>> [part_named(name) for name in ("seg_train", "imagesTs", "val2017", "contest")]
    ['train', 'test', 'val', None]
    """
    parts: set[Part] = set()
    for word in words_of(re.sub(r"(?i)(hold|held)[-_ ]out", "holdout", name)):
        glued = _GLUED_PART.fullmatch(word)
        if part := _PART_WORDS.get(glued[1] if glued else word):
            parts.add(part)
    # train_val is trained on, and test-dev is tested on.
    if len(parts) > 1:
        parts.discard("val")
    return parts.pop() if len(parts) == 1 else None


def parts_named(names: Iterable[str]) -> dict[str, Part]:
    """Return the part of each of several names that stand side by side, and suggest one."""
    names = list(names)
    parts = {name: part for name in names if (part := part_named(name))}
    if names_several_parts(parts):
        return parts
    # Names such as xtrain and xtest show by their likeness where the word is.
    matches = {name: _PART_IN_NAME.search(name) for name in names}
    glued = {
        name: part for name, match in matches.items() if match and (part := part_named(match[0]))
    }
    are_alike = len(set(map(without_part, glued))) == 1
    return glued if are_alike and names_several_parts(glued) else parts


def names_several_parts(parts: Mapping[str, Part]) -> bool:
    return len(set(parts.values())) > 1


def without_part(name: str) -> str:
    """Return a name with * in place of any word for a part.

    >>> without_part("trainannot"), without_part("labelsTr"), without_part("masks")
    ('*annot', 'labels*', 'masks')
    """
    pattern = _PART_IN_NAME.sub("*", name)
    if pattern == name and part_named(name):
        words = "|".join(word for word in words_of(name) if word in _PART_WORDS)
        return re.sub(words or ".+", "*", name, flags=re.IGNORECASE)
    return pattern
