"""Test that sounds, arrays and sensor tables are read, resampled and cut into windows."""

import itertools

import numpy as np
import pandas as pd
import pytest
import soundfile

import foldproof
from foldproof.data.modalities.signal.recordings import read_recording
from helpers import canary, write

TONES = {"low": 200, "high": 900}


def tone(hertz, rate, seed, seconds=0.25):
    times = np.arange(round(rate * seconds)) / rate
    noise = np.random.default_rng(seed).normal(0, 0.02, len(times))
    return 0.5 * np.sin(2 * np.pi * hertz * times) + noise


@pytest.fixture
def sounds(work):
    """A project with two tones in three domains, of which `c` has twice the rate."""
    work.raw.mkdir(parents=True)
    for seed, (domain, name, number) in enumerate(itertools.product("abc", TONES, range(5))):
        rate = 16000 if domain == "c" else 8000
        path = work.raw / f"{domain}_{name}_{number}.wav"
        soundfile.write(path, tone(TONES[name], rate, seed), rate)
    work.dataset = {"sources": [{"files": "{domain}_{class}_*"}], "signal": {"rate": 8000}}
    return work


def test_rates_that_differ_stop_the_run_unless_one_is_declared(sounds):
    declared = sounds.dataset.pop("signal")
    output = sounds.run("convert", status=2)
    assert "8000 in a" in output and "16000 in c" in output and "signal.rate" in output
    sounds.dataset["signal"] = declared
    sounds.run("check")
    row = sounds.table().loc["c_high_0.wav"]
    assert (row.raw_rate, row.rate, row.length, row.channels) == ("16000", "8000", "2000", "0")
    item = foldproof.load("set").fold("c").dataset("test")[0]
    assert np.abs(np.fft.rfft(item["input"][0])).argmax() * item["rate"] / 2000 == 900


def test_the_spectral_baseline_learns_and_cannot_see_the_test_part(sounds):
    sounds.baseline = {"model": "spectral", "steps": 30}
    sounds.run()
    assert sounds.metrics["headline"]["value"] == 1

    def alter_samples(ids):
        for seed, id_ in enumerate(ids):
            soundfile.write(sounds.raw / id_, tone(3000 + len(ids), 8000, seed), 8000)

    canary(sounds, alter_samples)


def test_windows_of_one_recording_stay_together(sounds):
    sounds.dataset["signal"] |= {"window": 800, "hop": 400}
    sounds.split = {"protocol": "k-fold", "folds": 3}
    sounds.run()
    assert len(sounds.table()) == 30 * 4 and "a_low_0.wav#00001200" in sounds.table().index
    for fold in sounds.folds().values():
        train, test = ({id_.partition("#")[0] for id_ in fold[part]} for part in ("train", "test"))
        assert not train & test
    sounds.command("trace", "set")
    sounds.split |= {"version": "v2", "group_by": "none"}
    assert "[group-across-parts]" in sounds.run("check", status=1)


def test_broken_sounds_are_rows_and_a_copy_in_another_format_is_found(sounds):
    whole = (sounds.raw / "a_low_0.wav").read_bytes()
    (sounds.raw / "a_low_5.wav").write_bytes(whole[:1000])
    write(sounds.raw / "a_low_6.wav", "<html>")
    soundfile.write(
        sounds.raw / "b_low_5.flac", *soundfile.read(sounds.raw / "a_low_0.wav", dtype="int16")
    )
    sounds.run("check")
    assert sounds.findings["broken-file"]["samples"] == ["a_low_5.wav", "a_low_6.wav"]
    assert sounds.folds()["a"]["withheld"]["b_low_5.flac"] == "shares a group with a test sample"


TIMES = np.arange(11) / 10
TABLES = {
    "wide": pd.DataFrame(
        {"Time": TIMES, "y": np.where(np.arange(11) % 2, np.nan, 5 - TIMES), "x": TIMES}
    ),
    "shuffled, in milliseconds since 1970": pd.DataFrame(
        {"timestamp": 1.7e12 + TIMES * 1000, "x": TIMES, "y": 5 - TIMES}
    )[::-1],
    "dates": pd.DataFrame(
        {
            "time": pd.Timestamp("2024-01-31") + pd.to_timedelta(TIMES, "s"),
            "x": TIMES,
            "y": 5 - TIMES,
        }
    ),
    "long": pd.DataFrame(
        [(t, "x", t) for t in TIMES] + [(t, "y", 5 - t) for t in np.arange(-0.13, 1.4, 0.25)],
        columns=["t", "channel", "value"],
    ),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("style", [{}, {"sep": ";", "decimal": ","}])
def test_channels_are_aligned_on_their_timestamps(tmp_path, name, style):
    path = write(tmp_path / "1.csv", "Sensor export\n" + TABLES[name].to_csv(index=False, **style))
    values, channels, rate = read_recording(path, path.read_bytes(), None)
    assert rate == 10
    assert values[:, [channels.index("x"), channels.index("y")]] == pytest.approx(
        np.column_stack([TIMES, 5 - TIMES]), abs=1e-4
    )


def test_a_table_names_arrays_with_their_rates_and_subjects(work):
    work.raw.mkdir(parents=True)
    rows = []
    for n in range(12):
        rate = (50, 100)[n % 2]
        values = np.column_stack([tone(5, rate, n, 2), np.full(2 * rate, 9.8)])
        np.save(work.raw / f"{n}.npy", values.T if n % 3 else values)
        rows.append({"path": f"{n}.npy", "rate": rate, "subject": n // 2, "class": n % 2})
    write(work.raw / "list.csv", pd.DataFrame(rows).to_csv(index=False))
    work.dataset = {"sources": [{"layout": "table"}], "signal": {"rate": 50}}
    work.split = {"protocol": "holdout"}
    work.run("check")
    for item in foldproof.load("set").folds[0].dataset("train"):
        assert item["input"].shape == (2, 100) and np.allclose(item["input"][1], 9.8, atol=0.02)
    assert work.table().group.nunique() == 6


def test_a_label_among_the_channels_is_refused(work):
    write(work.raw / "walk/1.csv", "x,label\n0.1,1\n0.2,1\n")
    work.dataset = {"sources": [{"files": "{class}/*.csv"}]}
    assert "would give the class away" in work.run("convert", status=2)
    work.dataset["signal"] = {"channels": ["X"]}
    work.run("manifest")
    assert work.table().length.tolist() == ["2"]


def use_sensor_table(work, times, **source):
    table = pd.DataFrame({"timestamp": times, "x": np.sin(np.arange(len(times)))})
    write(work.raw / "walk/1.csv", table.to_csv(index=False))
    work.dataset = {"sources": [{"files": "{class}/*.csv", **source}], "signal": {"window": 50}}


def test_no_window_is_made_up_in_a_pause(work):
    use_sensor_table(work, np.r_[0:100, 3000:3101] / 50)
    work.run("manifest")
    assert [id_[-4:] for id_ in work.table().index] == ["0000", "0050", "3050"]


@pytest.mark.parametrize("times", [np.arange(100) * 20, np.arange(100) // 50])
def test_times_that_do_not_show_the_rate_need_a_stated_rate(work, times):
    use_sensor_table(work, times)
    assert "the source its `rate`" in work.run("convert", status=2)
    use_sensor_table(work, times, rate=50)
    work.run("manifest")
    assert work.table().raw_rate.tolist() == ["50", "50"]
