import io

import av
import numpy as np
import pytest
import soundfile

from seq_nodes.errors import InputError
from seq_nodes.recordings.inputs import read_sounds, recordings_in
from seq_nodes.sources.audio.decoder import AudioInput
from seq_nodes.streams import NS

TONE = (0.3 * np.sin(np.arange(4 * 16000) * 0.2)).astype("f4")
TONE[:8000] = np.random.default_rng(0).normal(0, 0.2, 8000)


class Pipe(io.BytesIO):
    """A muxer cannot go back in it to write the length."""

    def seekable(self):
        return False


def muxed(form, codec, samples=TONE, rate_hz=16000, file=io.BytesIO):
    with av.open(output := file(), "w", form) as container:
        stream = container.add_stream(codec, rate_hz, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = rate_hz
        container.mux(stream.encode(frame) + stream.encode(None))
    return output.getvalue()


def saved(samples=TONE, **options):
    soundfile.write(file := io.BytesIO(), samples, 16000, **{"format": "WAV", **options})
    return file.getvalue()


def with_length(data, length):
    return (
        data[:4]
        + (length + 36).to_bytes(4, "little")
        + data[8:40]
        + length.to_bytes(4, "little")
        + data[44:]
    )


def with_latin1_title(data):
    tags = b"INFOINAM\6\0\0\0caf\xe9\0\0"
    body = data[8:36] + b"LIST" + len(tags).to_bytes(4, "little") + tags + data[36:]
    return b"RIFF" + len(body).to_bytes(4, "little") + body


HALVES = np.split(TONE, 2)
FILES = {
    "phone.m4a": lambda: muxed("ipod", "aac"),
    "video.MOV": lambda: muxed("mov", "aac"),
    "browser.webm": lambda: muxed("webm", "libopus", file=Pipe),
    "piped.mp3": lambda: muxed("mp3", "libmp3lame", file=Pipe),
    "piped.flac": lambda: muxed("flac", "flac", file=Pipe),
    "piped.wav": lambda: muxed("wav", "pcm_s16le", file=Pipe),
    "killed.wav": lambda: with_length(saved(), 0),
    "stale.wav": lambda: with_length(saved(), 2048),
    "tagged.wav": lambda: with_latin1_title(saved()),
    "no suffix": saved,
    "caf\udce9.wav": saved,
    "big-endian.wav": lambda: saved(endian="BIG", subtype="PCM_24"),
    "joined.mp3": lambda: b"".join(muxed("mp3", "libmp3lame", half) for half in HALVES),
    "two rates.mp3": lambda: (
        muxed("mp3", "libmp3lame", HALVES[0]) + muxed("mp3", "libmp3lame", TONE, 32000)
    ),
    "chained.ogg": lambda: b"".join(saved(half, format="OGG") for half in HALVES),
}


def length_s(path, notes):
    last = list(read_sounds(path, AudioInput(), note=notes.append))[-1]
    assert np.abs(last.samples[-8000:]).max() == pytest.approx(0.3, abs=0.06)
    return last.stamp_ns / NS + len(last.samples) / last.rate_hz


@pytest.mark.parametrize("name", FILES)
def test_a_file_is_found_and_read_whole(name, tmp_path):
    (tmp_path / name).write_bytes(FILES[name]())
    notes = []
    (path,) = recordings_in([tmp_path], notes.append)
    assert 3.95 < length_s(path, notes) < 4.4
    assert notes == []


@pytest.mark.parametrize("form", ["WAV", "FLAC"])
def test_a_cut_off_file_gives_what_is_left_and_says_so(form, tmp_path):
    data = saved(format=form)
    (tmp_path / "cut.wav").write_bytes(data[: len(data) * 3 // 4])
    notes = []
    assert 1.5 < length_s(tmp_path / "cut.wav", notes) < 3.1
    assert ["cut.wav is" in note for note in notes] == [True]


def test_ffmpeg_alone_misreads_big_endian_wav():
    with av.open(io.BytesIO(saved(np.full(999, 2**14, "i2"), endian="BIG"))) as file:
        assert next(file.decode(audio=0)).to_ndarray()[0, 0] != 2**14


def test_a_folder_of_other_files_names_them(tmp_path):
    (tmp_path / "notes.pdf").write_text("%PDF")
    with pytest.raises(InputError, match=r"only notes\.pdf"):
        recordings_in([tmp_path])
