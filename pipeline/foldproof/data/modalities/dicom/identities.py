"""Work out which files show one patient, study or series, and name those sets without their ids.

Anonymisers blank ids, or give everyone the same one. Such an id joins nothing. Its files are left
with what else their headers say, and without a patient they raise a question.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import pandas as pd

from foldproof.data.modalities.base import UNKNOWN_PATIENT
from foldproof.data.modalities.dicom.headers import Header
from foldproof.utils.hashing import hash_file, hash_value
lazy from foldproof.data.fields.judge import RoleName

# Each field that the headers give, with its role unless the user gives it another.
HEADER_ROLES: dict[str, RoleName] = {
    "dicom_patient": "group",
    "dicom_study": "group",
    "dicom_series": "group",
    UNKNOWN_PATIENT: "unknown",
    # PatientID alone, for a user who knows that it is right.
    "dicom_record": "attribute",
    "dicom_site": "attribute",
    "dicom_manufacturer": "attribute",
    "dicom_model": "attribute",
    "dicom_modality": "attribute",
    "dicom_body_part": "attribute",
    # A whole date would identify a person.
    "dicom_year": "attribute",
}
_PLACEHOLDER = (
    r"anon\D*|unknown|none|null|removed|redacted|deidentified|patient(?:id|name)?|na|x*|0*"
)
# One person has this many studies at most, or else no more than this share of all of them.
_MANY_STUDIES = 10
_MAX_SHARE_OF_STUDIES = 0.25
# A name may be spelt in two ways, and a study may have been filed under a second or third id.
_MAX_SPELLINGS = 2
_MAX_PATIENTS_PER_UID = 3
_NAME_DIGITS = 12


def header_fields(root: Path, headers: Mapping[str, Header]) -> pd.DataFrame:
    """Return the columns of `HEADER_ROLES` for each path of `headers`."""
    table = pd.DataFrame(list(headers.values()), list(headers), Header._fields, dtype=object)
    table = table.sort_index().sort_values(["study_date", "instance_uid"], kind="stable")
    patients = _find_patients(table)
    ids = {
        "patient": patients,
        "study": _without_shared_uids(table.study_uid, patients, table),
        "series": _without_shared_uids(table.series_uid, patients, table),
        "record": table.patient_id,
    }
    hash_of = cache(lambda path: hash_file(root / path))

    def name_sets(kind: str) -> pd.Series:
        # Any function of an id could be undone by trying all ids. So a set is named after the
        # bytes of its earliest file, which a later visit does not change.
        first_paths = ids[kind][ids[kind] != ""].drop_duplicates()
        names = {
            id_: f"{kind}-{hash_value([kind, hash_of(path)])[:_NAME_DIGITS]}"
            for path, id_ in first_paths.items()
        }
        return ids[kind].map(names | {"": ""})

    fields = {
        **{f"dicom_{kind}": name_sets(kind) for kind in ids},
        UNKNOWN_PATIENT: (patients == "").map({True: "unknown", False: ""}),
        "dicom_site": table.institution,
        "dicom_manufacturer": table.manufacturer,
        "dicom_model": table.model,
        "dicom_modality": table.modality,
        "dicom_body_part": table.body_part,
        "dicom_year": table.study_date.str[:4],
    }
    return pd.DataFrame(fields, dtype=object)


def _find_patients(table: pd.DataFrame) -> pd.Series:
    """Return a key for each file's patient: by its id, or else by its name, or else ""."""
    spelt = table.name.str.casefold().str.replace(r"[\W_]", "", regex=True)
    table = table.assign(name=spelt.mask(spelt.str.fullmatch(_PLACEHOLDER), ""))
    ids = _of_one_person(table.patient_id.str.casefold(), table)
    names = _of_one_person(table.name, table)
    id_of_name = ids[ids != ""].groupby(names).first()
    by_name = names.map({name: id_of_name.get(name, f"name {name}") for name in names.unique()})
    return ids.where((ids != "") | (names == ""), by_name)


def _of_one_person(values: pd.Series, table: pd.DataFrame) -> pd.Series:
    """Blank the values that are placeholders, or whose files are not those of one person."""
    facts = table[["name", "birth_date", "study_uid"]].assign(
        sex=table.sex.where(table.sex.isin(["F", "M"]), "")
    )
    counts = facts.mask(facts == "").groupby(values[values != ""].rename(None)).nunique()
    most_studies = max(_MANY_STUDIES, _MAX_SHARE_OF_STUDIES * table.study_uid.nunique())
    is_shared = (
        (len(counts) == 1)
        | counts.index.astype(str).str.replace(r"[\W_]", "", regex=True).str.fullmatch(_PLACEHOLDER)
        | (counts["name"] > _MAX_SPELLINGS)
        | (counts[["birth_date", "sex"]] > 1).any(axis=1)
        | (counts.study_uid > most_studies)
    )
    return values.mask(values.isin(counts.index[is_shared]), "")


def _without_shared_uids(uids: pd.Series, patients: pd.Series, table: pd.DataFrame) -> pd.Series:
    """Blank the UIDs of studies or series that an anonymiser has given to unrelated files."""
    n_patients = patients.mask(patients == "").groupby(uids).transform("nunique")
    uids = uids.mask(n_patients > _MAX_PATIENTS_PER_UID, "")
    # The only UID of a whole dataset is believed if its files are numbered as one series is.
    own = table[uids != ""]
    is_one_series = own.series_uid.nunique() == 1 and own.instance_number.is_unique
    if uids[own.index].nunique() == 1 and not is_one_series:
        return uids.mask(uids != "", "")
    return uids
