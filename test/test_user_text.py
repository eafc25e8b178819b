import os
import subprocess

from hypothesis import given
from hypothesis import strategies as st

from seq_nodes.user_text import printable, shell_word, text_cell

PIECES = [b"'", b'"', b"\\", b"$(id)", b"`", b" ", b"\n", b"\x1b", b"\xe9", b"\xc3\xa9", b"a", b"*"]


@given(st.lists(st.sampled_from(PIECES)).map(b"".join))
def test_bash_reads_a_word_as_the_bytes_that_it_was_made_from(name):
    word = shell_word(os.fsdecode(name))
    assert printable(word) == word
    assert subprocess.check_output(["bash", "-c", f"printf %s {word}"]) == name


def test_a_cell_is_no_formula():
    assert [text_cell(text) for text in ("=1+1", " @x", "hall")] == ["'=1+1", "' @x", "hall"]
