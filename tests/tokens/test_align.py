from hypothesis import example, given
from hypothesis import strategies as st

from cachescope.tokens.align import changed_tokens, first_tokens, passages
from cachescope.tokens.split import around, split, vocabulary

PIECES = st.lists(st.sampled_from(["a", "the ", " ", "\n", "\r\n", "12", "漢", "👩‍💻", "word, " * 150, "x" * 700]))
TEXT = PIECES.map("".join)


def cut(text, span):
    return text[span.start : span.stop]


def test_the_vocabulary_is_o200k_base():
    assert vocabulary().encode_ordinary("hello world") == [24912, 2375]
    assert split("It's 14:32 <|endoftext|>")[:5] == ["It's", " ", "14", ":", "32"]


@given(TEXT)
def test_tokens_cover_their_text(text):
    assert "".join(split(text)) == text


def test_a_window_splits_as_the_whole_does():
    text = "The courier rang twice, and left parcel 48213 at the warehouse. " * 30
    assert "|".join(cut(text, token) for token in around(text, range(700, 900))) in "|".join(split(text))
    assert around(" " * 1_000_000, range(500_000, 500_080))


@given(TEXT, TEXT, TEXT, TEXT)
@example("", "a", "a\n", "")
@example("a\n", "", "a\n", "a\n")
def test_passages_cover_both_texts_in_order(head, old, new, tail):
    old, new = head + old + tail, head + new + tail
    found = passages(old, new)
    assert "".join(cut(old, each.old) for each in found) == old
    assert "".join(cut(new, each.new) for each in found) == new
    assert all(cut(old, each.old) == cut(new, each.new) for each in found if each.same)
    assert all(each.same for each in found) == (old == new)


def test_changes_far_apart_in_one_line_are_told_apart():
    words = [f"w{number}ord" for number in range(50_000)]
    old = " ".join(words)
    new = old.replace(" w10ord ", " apple ").replace(" w30000ord ", " pear tree ")
    changed = [each for each in passages(old, new) if not each.same]
    assert [cut(new, spans[1]) for each in changed for spans in changed_tokens(old, new, each)] == [
        " apple",
        " pear tree",
    ]


def test_the_first_divergent_token_begins_before_the_first_divergent_character():
    old, new = "We ship tomorrow", "We shipped tomorrow"
    assert [cut(text, span) for text, span in zip((old, new), first_tokens(old, new), strict=True)] == [
        " ship",
        " shipped",
    ]
    assert first_tokens("end", "end\n") == (range(3, 3), range(3, 4))
