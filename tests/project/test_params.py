"""Mistakes in params.yaml are reported with their place and their fix."""

import pytest

from helpers import draw, grid, write


@pytest.mark.parametrize(
    ("section", "changes", "message"),
    [
        ("split", {"sead": 1}, "benchmarks.set.split: unknown key 'sead'. Did you mean 'seed'?"),
        ("split", {"protocol": "kfold"}, "unknown protocol 'kfold'. Did you mean 'k-fold'?"),
        (
            "split",
            {"validation": 20},
            "split.validation: expected less than 1, or 'domain'; found 20",
        ),
        ("split", {"version": "../v1"}, "expected v1, v2, ... or draft"),
        ("split", {"allow": ["empty-part"]}, "`allow` expects a leak"),
        ("split", {"domain_level": "site"}, "expected a level of the dataset's domains"),
        ("split", {"test_domains": ["d"]}, "split.test_domains: expected a domain, found 'd'"),
        ("baseline", {"model": "fine-tune", "seeds": [1, 1]}, "expected each seed once"),
        ("baseline", {"model": "linear-probe", "augment": True}, "unknown key 'augment'"),
    ],
)
def test_a_wrong_parameter_is_named_with_its_fix(work, section, changes, message):
    draw(work.raw, *grid(numbers=range(3)))
    getattr(work, section).update(changes)
    assert message in work.run("split", status=2)


def test_an_unknown_source_key_is_named(work):
    work.dataset["sources"] = [{"image": "*"}]
    assert "datasets.set.sources.0: unknown key 'image'" in work.run("convert", status=2)


def test_broken_yaml_gives_its_line(work):
    write(work.root / "params.yaml", "datasets:\n  set:\n    images: {domain}/*\n")
    assert "params.yaml, line 3" in work.command("stage", "convert", "set", status=2)


def test_a_class_called_no_stays_text(work):
    draw(work.raw, "no/1.png", "yes/1.png")
    entry = "{sources: [{images: '{class}/*'}], classes: [yes, no]}"
    write(work.root / "params.yaml", f"datasets:\n  set: {entry}\n")
    assert "2 classes: yes, no" in work.command("stage", "convert", "set")
