"""A leaking split is never clear, a sound one needs nothing declared, and each answer works."""

import json
import random
import re
import shlex
import shutil

import pandas as pd
import pytest
from layouts import LEAKS, draw_dataset, word
from PIL import Image, ImageDraw

from foldproof.cli import main as cli
from foldproof.utils.csv_files import read_csv
from helpers import draw, grid, picture, save, write

STATUS = {"leaks": 1, "undecided": 2, "clear": 0, "no-split": 0}
# These tests are about the reading, so the search for edited copies would only cost time.
QUICK = ("--set", "links.near=false", "links.sequences=false")


def audit(work, verdict, *options, path="data"):
    """Audit, require the verdict and its exit status, and return findings.json and the output."""
    output = work.command("audit", path, *options, *QUICK, status=STATUS[verdict])
    findings = json.loads((work.root / "foldproof-audit/findings.json").read_text())
    assert findings["verdict"] == verdict, output
    return findings, output


def answers(output):
    """The options that the questions offer, ready to paste."""
    return [shlex.split(options) for options in re.findall(r"^    .*?: (--.*)$", output, re.M)]


def roles(findings):
    return {line["source"]: line["role"] for line in findings["reading"]}


def two_tables(work, cells, leak=True):
    """Three pictures each of 16 people, in train.csv and test.csv. `cells` adds columns."""
    rows = []
    for number in range(48):
        person = number // 3
        is_tested = number % 3 == 0 if leak else person >= 12
        row = {
            "file": f"{number * 37 % 48}.png",
            "class": "ab"[person % 2],
            **cells(person, number),
        }
        rows.append(row | {"part": "test" if is_tested else "train"})
    table = pd.DataFrame(rows)
    draw(work.root / "data/images", *table.file)
    for part, own in table.groupby("part"):
        own.drop(columns="part").to_csv(work.root / f"data/{part}.csv", index=False)


@pytest.mark.parametrize("seed", range(12))
def test_drawn_layouts_are_clear_exactly_when_nothing_is_planted(work, seed):
    for leak in (None, LEAKS[seed % 4 == 0]):
        description = draw_dataset(work.root / f"data-{leak}", seed, leak)
        cli.run(["audit", f"data-{leak}", *QUICK])
        verdict = work.json("foldproof-audit/findings.json")["verdict"]
        assert verdict in (("leaks", "undecided") if leak else ("clear",)), description


@pytest.mark.parametrize("column", ["MRN", "lesion_id", "Case No", "SubjectName"])
def test_an_id_is_recognised_and_the_leak_is_counted(work, column):
    two_tables(work, lambda person, _: {column: f"P{person}"})
    findings, output = audit(work, "leaks")
    assert findings["leaked"]["count"] == findings["leaked"]["of"] == 16
    assert findings["leaked"]["by_class"]["a"] == {"count": 8, "of": 8}
    assert output.index("groups: column") < output.index("16 of 16 test samples are leaked")
    samples = read_csv(work.root / "foldproof-audit/samples.csv")
    assert ((samples.leak != "") == (samples.split == "test")).all()
    assert re.fullmatch(r"same \w+: images/\d+\.png", samples.leak.max())


def test_a_possible_id_is_a_question_only_where_it_crosses(work):
    two_tables(work, lambda person, _: {"Probandin": 5000 + 13 * person})
    _, output = audit(work, "undecided")
    assert answers(output) == [["--group", "probandin"], ["--not-group", "probandin"]]
    audit(work, "leaks", *answers(output)[0])
    audit(work, "clear", *answers(output)[1])
    two_tables(work, lambda person, _: {"Probandin": 5000 + 13 * person}, leak=False)
    assert roles(audit(work, "clear")[0])["column `probandin`"] == "unknown"


def test_properties_counters_and_dates_raise_no_question(work):
    def cells(person, number):
        return {
            "patient": f"P{person}",
            "Lebensjahre": 30 + person * 7 % 11,
            "Standort": ["Nord", "Süd", "Ost"][person % 3],
            "study_id": number % 3 + 1,
            "taken": f"2021-03-{number % 9 + 1:02}",
            "dose": f"{number % 10 / 4}",
        }

    two_tables(work, cells, leak=False)
    reading = roles(audit(work, "clear")[0])
    assert reading["column `patient`"] == "group" and reading["column `taken`"] == "time"
    assert reading["column `study_id`"] == "attribute" and reading["column `class`"] == "label"


@pytest.mark.parametrize(
    "name",
    ["IMG_{n:04}", "2021-03-{day:02}_{n}", "{label}.{n}", "{n}_{label}", "img ({n})", "{n}_{part}"],
)
def test_names_that_restart_in_each_folder_are_clear(work, name):
    for part in ("train", "test"):
        for label in ("cat", "dog", "person"):
            names = [name.format(n=n, day=n % 9 + 1, label=label, part=part) for n in range(12)]
            draw(work.root / "data", *(f"{part}/{label}/{own}.png" for own in names))
    audit(work, "clear")


@pytest.mark.parametrize(
    ("path", "verdict"),
    [
        ("{part}/{label}/subject-{person}/scan{view}", "leaks"),
        ("{part}/{label}/Patient{person}View{view}", "leaks"),
        ("{part}/{label}/{person}_{side}", "undecided"),
        ("{part}/{label}/{side}_{person:04}_a", "undecided"),
        ("{part}/{label}/H{person:02}-{view}", "undecided"),
        ("{part}/{label}/{view}{person:02}_{name}", "undecided"),
        ("{part}/K{person:02}/{view}", "undecided"),
        ("{part}/K{person:02}/{label}/{view}", "undecided"),
        ("{part}/{label}/{person}_jpg.rf.{person}a{view}", "leaks"),
    ],
)
def test_an_id_in_the_path_is_never_clear(work, path, verdict):
    for person in range(12):
        for view, side in enumerate(("left", "right", "front")):
            part = "test" if person >= 9 or (person, view) == (0, 0) else "train"
            own = path.replace("{name}", word(random.Random(person))).format(
                part=part, label="ab"[person % 2], person=person, view=view, side=side
            )
            draw(work.root / "data", f"{own}.png")
    audit(work, verdict)


@pytest.mark.parametrize(
    ("spelling", "verdict"), [("{}.0", "leaks"), ("{}.", "leaks"), ("{:03}", "undecided")]
)
def test_a_respelt_id_is_the_same_patient_or_a_question(work, spelling, verdict):
    two_tables(work, lambda person, n: {"patient": person if n % 3 else spelling.format(person)})
    _, output = audit(work, verdict)
    if verdict == "undecided":
        audit(work, "leaks", *answers(output)[0])
        audit(work, "clear", *answers(output)[1])


def test_an_id_that_a_spreadsheet_rounded_is_refused(work):
    two_tables(work, lambda person, n: {"mrn": 10**11 + person if n % 3 else "1.00000E+11"})
    assert "a spreadsheet has rounded" in work.command("audit", "data", status=2)


def test_a_table_that_nobody_named_is_read_through_another(work):
    draw(work.root / "data", *(f"{'train' if n < 12 else 'test'}/case{n}_a.png" for n in range(16)))
    table = pd.DataFrame({"case": range(16), "Patient ID": [f"P{n % 12}" for n in range(16)]})
    table.to_excel(work.root / "data/Klinik.xlsx", index=False)
    assert audit(work, "leaks")[0]["leaked"]["by_cause"] == {"same patient": 4}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("test/cat/new.heic", b"\0\0\0\x18ftypheic"),
        ("test/cat/cut.png", b"\x89PNG\r\n\x1a\n\0\0"),
        ("val.zip", b"PK\3\4\0"),
        ("people.xls", b"\xd0\xcf\x11\xe0\0"),
        ("people.csv", b"nr,patient\n" + b"".join(b"x%d,P%d\n" % (n, n // 2) for n in range(20))),
    ],
)
def test_what_cannot_be_read_is_undecided_until_it_is_ignored(work, name, content):
    draw(work.root / "data", *grid(["train", "test"], numbers=range(4)))
    (work.root / "data/model.pt").write_bytes(bytes(8))
    audit(work, "clear")
    (work.root / "data" / name).write_bytes(content)
    _, output = audit(work, "undecided")
    assert answers(output)[-1] == ["--ignore", name]
    audit(work, "clear", *answers(output)[-1])


def test_a_copy_is_found_whatever_its_suffix(work):
    draw(work.root / "data", *grid(["train", "test"], numbers=range(4)))
    shutil.copy(work.root / "data/train/cat/0.png", work.root / "data/test/cat/again")
    assert audit(work, "leaks")[0]["leaked"]["by_cause"] == {"exact copy": 1}


def test_folders_with_unknown_names_may_be_parts(work):
    draw(work.root / "data", *grid(["lernen", "pruefen"], numbers=range(4)))
    assert "No leaks" not in audit(work, "no-split")[1]
    shutil.copy(work.root / "data/lernen/cat/0.png", work.root / "data/pruefen/cat/again.png")
    _, output = audit(work, "undecided")
    audit(work, "leaks", *answers(output)[0])
    audit(work, "no-split", *answers(output)[1])


def test_a_folder_in_no_part_matters_if_it_shares_a_sample(work):
    draw(work.root / "data", *grid(["train", "test", "extra"], numbers=range(4)))
    audit(work, "clear")
    shutil.copy(work.root / "data/test/cat/0.png", work.root / "data/extra/cat/again.png")
    audit(work, "clear", *answers(audit(work, "undecided")[1])[0])


def test_two_splits_that_contradict_each_other_need_a_choice(work):
    paths = grid(["x"], numbers=range(6))
    draw(work.root / "data", *paths)
    for number, (train, test) in enumerate([(paths[:8], paths[8:]), (paths[3:], paths[:4])]):
        write(work.root / f"data/trainlist{number}.txt", "\n".join(train))
        write(work.root / f"data/testlist{number}.txt", "\n".join(test))
    first, second = answers(audit(work, "leaks")[1])
    audit(work, "leaks", *first)
    audit(work, "clear", *second)


def test_yolos_yaml_gives_the_parts_wherever_it_was_written(work):
    draw(
        work.root / "data/images",
        *(f"{month}/{n}.png" for month in ("may", "june") for n in range(4)),
    )
    write(work.root / "data/own.yaml", "path: /home/me/set\ntrain: images/may\nval: images/june\n")
    assert audit(work, "clear")[0]["leaked"]["part"] == "val"
    write(
        work.root / "data/own.yaml", "train: [../images/may, ../images/june]\nval: ../images/june"
    )
    assert audit(work, "leaks")[0]["leaked"]["by_cause"] == {"the same sample": 4}


@pytest.mark.parametrize(("size", "n_samples"), [((48, 48), 8), ((90, 40), 16)])
def test_flat_pictures_are_masks_only_if_they_fit_a_sample(work, size, n_samples):
    for number in range(8):
        flat = Image.new("L", size)
        ImageDraw.Draw(flat).rectangle((number, 5, 20 + number, 30), 255)
        part = "train" if number < 6 else "test"
        files = {f"{part}/a/{number}.png": picture(number), f"{part}/zzz/{number}.png": flat}
        save(work.root / "data", files)
    audit(work, "clear")
    assert len(read_csv(work.root / "foldproof-audit/samples.csv")) == n_samples


def test_undecoded_files_are_not_clear_by_their_bytes_alone(work):
    for number in range(12):
        write(work.root / f"data/{'train' if number < 9 else 'test'}/{number}.h5", f"\0{number}")
    audit(work, "clear", *answers(audit(work, "undecided")[1])[0])


def test_rows_are_read_without_any_known_column(work):
    rows = [
        {"Nr": n, "Bewertung": f"Satz {picture(n).tobytes()[:20].hex(' ')}", "Urteil": "+-"[n % 2]}
        for n in range(30)
    ]
    table = pd.DataFrame(rows).assign(Menge=["train"] * 24 + ["test_ood"] * 6)
    write(work.root / "data/alles.csv", "Export\n\n" + table.to_csv(index=False, sep=";"))
    assert roles(audit(work, "clear")[0])["column `urteil`"] == "label"
    table.loc[29, "Bewertung"] = table.Bewertung[0]
    table.to_csv(work.root / "data/alles.csv", index=False)
    audit(work, "leaks")


def test_kinds_tell_rows_of_equal_numbers_apart(work):
    numbers = [{"a": n % 12 / 2, "b": n % 12 * 3.1, "c": 1.5, "target": n % 2} for n in range(24)]
    table = pd.DataFrame(numbers).assign(colour=["red"] * 12 + ["blue"] * 12)
    write(work.root / "data/train.csv", table[:16].to_csv())
    write(work.root / "data/test.csv", table[16:].to_csv())
    audit(work, "clear")
    write(work.root / "data/test.csv", table[15:].to_csv())
    assert audit(work, "leaks")[0]["leaked"]["count"] == 1


def test_a_mistyped_field_names_those_that_exist(work):
    two_tables(work, lambda person, _: {"proband": person})
    assert "Did you mean 'proband'?" in work.command("audit", "data", "--group", "probnd", status=2)


def test_predictions_are_priced_in_the_terminal_the_page_and_the_findings(work):
    two_tables(work, lambda person, n: {"patient": person if person < 8 else f"{person}-{n}"})
    table = pd.read_csv(work.root / "data/test.csv")
    table.assign(guess=[*table["class"][:8], *"aaaaaaaa"]).to_csv("out.csv", index=False)
    findings, output = audit(work, "leaks", "--predictions", "out.csv")
    assert [findings["scores"][name]["value"] for name in ("all", "leaked", "clean")] == [
        0.75,
        1,
        0.5,
    ]
    assert findings["inflation"]["value"] == 0.25 and "+0.2500" in output
    assert "+0.2500" in (work.root / "foldproof-audit/report.html").read_text()


@pytest.mark.parametrize("other", ["Gonigeé", "ｔｒａｉｎ"])  # noqa: RUF001
def test_a_column_of_parts_needs_only_one_known_value(work, other):
    rows = [f"P{n // 3},{n * 1.7:.1f},{n * 7 % 13},{other if n % 3 else 'test'}" for n in range(48)]
    write(work.root / "data/visits.csv", "\n".join(["patient,weight,pulse,split", *rows]))
    assert audit(work, "leaks")[0]["leaked"]["count"] == 16


@pytest.mark.parametrize("rows", ["", "0.png,\n1.png,\n"])
def test_a_groups_file_without_groups_is_refused(work, rows):
    two_tables(work, lambda person, n: {})
    write(work.root / "patients.csv", f"id,group\n{rows}")
    assert "patients.csv" in work.command("audit", "data", "--groups", "patients.csv", status=2)


def test_an_empty_part_is_not_taken_for_no_split(work):
    two_tables(work, lambda person, n: {})
    write(work.root / "data/test.csv", "file,class\n")
    _, output = audit(work, "undecided")
    audit(work, "no-split", *answers(output)[0])


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "json", "lines.json"])
@pytest.mark.parametrize("n_copies", [0, 1])
def test_rows_that_are_equal_by_chance_are_no_copies(work, suffix, n_copies):
    rng = random.Random(0)
    people = pd.DataFrame(
        {
            "name": f"{word(rng)} {word(rng)}",
            "age": rng.randint(20, 25),
            "deck": rng.randint(1, 3),
            "fare": rng.choice([7.25, 8.05]),
            "label": rng.randint(0, 1),
        }
        for _ in range(100)
    )
    (work.root / "data").mkdir()
    for part, rows in (("train", people[: 80 + n_copies]), ("test", people[80:])):
        path = work.root / f"data/{part}.{suffix}"
        if "json" in suffix:
            rows.to_json(path, orient="records", lines="lines" in suffix)
        else:
            (rows.to_csv if suffix == "csv" else rows.to_excel)(path, index=False)
    findings, _ = audit(work, "leaks" if n_copies else "clear")
    assert findings["leaked"]["count"] == n_copies


def test_detailed_rows_are_copies_whatever_their_time(work):
    rng = random.Random(0)
    values = [f"{rng.random():.4f},{rng.random():.4f},{rng.random():.4f}" for _ in range(30)]
    for part, year, rows in (("train", 2020, values[:21]), ("test", 2021, values[20:])):
        lines = [f"{year}-03-{day + 1:02},{row}" for day, row in enumerate(rows)]
        write(work.root / f"data/{part}.csv", "\n".join(["date,a,b,c", *lines]))
    assert audit(work, "leaks")[0]["leaked"]["count"] == 1


def test_lists_whose_names_fit_several_files_are_not_taken_for_no_split(work):
    names = [f"whale{number}" for number in range(12)]
    draw(work.root / "data", *(f"{kind}/{name}.png" for kind in ("a", "b") for name in names))
    write(work.root / "data/train.txt", "\n".join(names[:9]))
    write(work.root / "data/test.txt", "\n".join(names[9:]))
    _, output = audit(work, "undecided")
    assert audit(work, "clear", *answers(output)[0])[0]["leaked"]["of"] == 3


def test_a_broken_link_and_a_webp_picture_do_not_stop_the_report(work):
    for path in ("train/a.webp", "train/b.webp", "test/a.webp"):
        (work.root / "data" / path).parent.mkdir(parents=True, exist_ok=True)
        picture(path[-6], size=(64, 64)).save(work.root / "data" / path)
    (work.root / "data/weights.h5").symlink_to("elsewhere")
    audit(work, "leaks")
    assert "data:image/jpeg" in (work.root / "foldproof-audit/report.html").read_text()


@pytest.mark.parametrize("kind", ["lines", "unspaced"])
def test_texts_are_found_without_a_usual_column(work, kind):
    rng = random.Random(0)
    texts = [" ".join(word(rng) for _ in range(rng.randint(4, 12))) for _ in range(60)]
    if kind == "unspaced":
        texts = ["".join(chr(0x4E00 + rng.randrange(999)) for _ in range(16)) for _ in texts]
    for part, numbers in (("train", range(41)), ("test", range(40, 60))):
        if kind == "lines":
            write(work.root / f"data/{part}_text.txt", "\n".join(texts[n] for n in numbers))
            write(work.root / f"data/{part}_y.txt", "\n".join(str(n % 2) for n in numbers))
        else:
            rows = [f"{n},{texts[n]},{n % 2},{n % 3}" for n in numbers]
            write(work.root / f"data/{part}.csv", "\n".join(["n,q,label,k", *rows]))
    assert audit(work, "leaks")[0]["leaked"]["count"] == 1


def test_sums_of_money_are_no_ids(work):
    rng = random.Random(0)
    usual = [2500, 3000, 3333, 4583, 2083, 3167, 5000, 6000, 4333, 2917]
    for part in ("train", "test"):
        sums = [rng.choice(usual) if n % 2 else rng.randint(1000, 9000) for n in range(80)]
        rows = [f"{each},{rng.random():.3f},{rng.random():.3f}" for each in sums]
        write(work.root / f"data/{part}.csv", "\n".join(["lohn,a,b", *rows]))
    audit(work, "clear")


@pytest.mark.parametrize(("domains", "verdict"), [("a", "leaks"), ("ab", "clear")])
def test_a_test_list_of_everything_leaks_unless_each_domain_has_one(work, domains, verdict):
    for domain in domains:
        paths = [f"{domain}/{number}.png" for number in range(12)]
        draw(work.root / "data", *paths)
        for part, listed in (("train", paths[:9]), ("val", paths[9:]), ("test", paths)):
            write(work.root / f"data/{domain}_{part}.txt", "\n".join(listed))
    audit(work, verdict)
