"""Test that copied and overlapping recordings are linked, and that second takes are not."""

import io

import numpy as np
import pytest
import soundfile
from scipy.signal import lfilter, resample_poly

from foldproof.data.modalities.signal.preview import draw_signal
from foldproof.links.signals import search, sounds

RATE = 16000


def word(seed, take=0, seconds=1.0):
    """A voice whose melody depends on `seed` alone. Each take has its own tremor and breath."""
    times = np.linspace(0, 1, int(RATE * seconds))
    melody = np.interp(times, np.linspace(0, 1, 6), np.random.default_rng(seed).uniform(90, 220, 6))
    rng = np.random.default_rng([seed, take])
    tremor = np.interp(times, np.linspace(0, 1, 40), rng.normal(0, 2, 40))
    pulses = np.diff(np.floor(np.cumsum(melody + tremor) / RATE), prepend=0)
    return lfilter([0.1], [1, -1.3, 0.7], pulses + rng.normal(0, 0.02, len(times)))


def as_ogg(sound):
    buffer = io.BytesIO()
    soundfile.write(buffer, sound, RATE, format="OGG")
    return soundfile.read(io.BytesIO(buffer.getvalue()))[0]


def links_among(work, recordings, **signal):
    """Run the manifest stage on sounds, or on [time, channels] arrays at 50 values a second."""
    work.raw.mkdir(parents=True, exist_ok=True)
    for name, values in recordings.items():
        if values.ndim == 1:
            soundfile.write(work.raw / f"x_{name}.wav", values, RATE)
        else:
            np.save(work.raw / f"x_{name}.npy", values)
    source = {"files": "{class}_*", "input": "signal", "rate": "50"}
    work.dataset = {"sources": [source], "signal": signal}
    work.run("manifest")
    links = work.table("links").replace(r"x_|\.wav|\.npy", "", regex=True)
    return {(link.a, link.b): link.kind for link in links.itertuples()}


def test_edited_sounds_are_linked_and_second_takes_are_not(work):
    copies = {
        "0-quieter": word(0) / -4,
        "1-trimmed": word(1)[1001:-777],
        "2-resampled": resample_poly(resample_poly(word(2), 3, 8), 8, 3),
        "3-ogg": as_ogg(word(3)),
    }
    others = {f"{n}": word(n) for n in range(5)} | {f"{n}-again": word(n, 1) for n in range(5)}
    excerpt = np.concatenate([word(9, seconds=2), word(4)[:6000]])
    others |= {"4-excerpt": excerpt, "silence": np.zeros(RATE), "click": np.ones(3) / 2}
    expected = {(name, name[0]): "near" for name in copies} | {("4-excerpt", "4"): "overlap"}
    assert links_among(work, copies | others) == expected


def test_two_recordings_of_one_hum_are_not_linked(work):
    hum = 0.5 * np.sin(2 * np.pi * 440 * np.arange(RATE) / RATE)
    rng = np.random.default_rng(0)
    assert not links_among(work, {n: hum + rng.normal(0, 10.0**-n, RATE) for n in range(2, 6)})


def test_windows_are_linked_to_those_that_hold_the_same_sound(work):
    long = word(0, seconds=2)
    recordings = {"a": long, "b": long[16100:] / 2, "c": word(0, 1, seconds=2)}
    links = links_among(work, recordings, window=4000)
    copies = {(f"a#{16000 + n:08}", f"b#{n:08}"): "near" for n in (0, 4000, 8000)}
    assert links == copies | {("a#00028000", "b#00008000"): "overlap"}


def test_overlapping_sensor_series_are_linked_and_other_strides_are_not(work):
    rng = np.random.default_rng(0)
    stride = np.sin(np.arange(1000)[:, None] * 2 * np.pi / 50 + [0, 1, 2])
    walk = (stride + rng.normal(0, 0.01, stride.shape)).round(3)
    counter = np.arange(384).reshape(128, 3) % 7.0
    recordings = {
        "a": walk[:128],
        "b": walk[64:192],
        "c": walk[300:428],
        "d": walk[300:428] * 9.81 + 1,
        "e": walk[500:628],
        "f": counter,
        "g": np.roll(counter, 1, axis=0),
    }
    assert links_among(work, recordings) == {("a", "b"): "overlap", ("c", "d"): "near"}


def test_a_second_search_takes_its_results_from_the_store(work, monkeypatch):
    recordings = {"a": word(0), "b": word(0) / 2}
    first = links_among(work, recordings)
    for step in ("_fingerprint", "_compare"):
        monkeypatch.setattr(search, step, lambda job: pytest.fail("computed again"))
    assert links_among(work, recordings) == first == {("a", "b"): "near"}


def test_a_quieter_copy_looks_like_its_original():
    original, quieter, other = (
        np.asarray(draw_signal(sound[None], (200, 120)))
        for sound in (word(0), word(0) / 4, word(1))
    )
    assert (original == quieter).all() and (original != other).mean() > 0.3


def test_the_silence_that_pads_two_sounds_is_no_overlap():
    silence = np.zeros(2 * RATE)
    first, second = (
        sounds.prepare(np.concatenate(pieces)[:, None], RATE)
        for pieces in ((word(0), silence), (silence, word(1)))
    )
    one_second = round(1 / sounds.seconds_per_step(RATE))
    assert sounds.compare(first, second, 5 * one_second // 4) == 0
