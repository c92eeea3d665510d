"""Any bytes, and any amount of them, are saved readable and bounded."""

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jobs import api
from jobs.catalog.secrets import MASK
from jobs.node.capture import Capture
from jobs.reports.output import join_chunks, read_output
from jobs.store.output import KEPT_AT_EACH_END
from tests.faults.conftest import outcomes, schedule_misbehaviour


def captured(reads, secrets=()):
    """Feed (bytes, whether the node then saves) pairs, and return every piece."""
    capture, pieces = Capture(sorted(secrets, key=len, reverse=True)), []
    for data, saves in reads:
        capture.feed(data)
        pieces += capture.take() if saves else []
    return pieces + capture.take(final=True)


def text_of(pieces):
    return join_chunks(pieces)[0]


def reads_of(data):
    return st.lists(st.tuples(data, st.booleans()), max_size=12)


def made_of(alphabet, **sizes):
    return st.lists(st.sampled_from(alphabet), **sizes).map(bytes)


@pytest.mark.sqlite
@given(reads_of(made_of("a\0\n€😀".encode() + b"\xff", max_size=6)))
def test_however_output_is_cut_up_it_reads_the_same(reads):
    whole = b"".join(data for data, _ in reads)

    assert text_of(captured(reads)) == whole.decode(errors="replace").replace("\0", "\u2400")


@pytest.mark.sqlite
@settings(max_examples=200)
@example([(b"baa", False), (b"bab", False), (b"a", False)], [b"baab", b"aba"])
@given(reads_of(made_of(b"ab", max_size=5)), st.lists(made_of(b"ab", min_size=2, max_size=5), max_size=3))
def test_no_secret_shows_however_it_is_cut_up_or_overlaps_another(reads, secrets):
    whole = b"".join(data for data, _ in reads).decode()

    text = text_of(captured(reads, secrets))

    assert not any(secret.decode() in text for secret in secrets)
    assert text == text_of(captured([(whole.encode(), False)], secrets))
    assert (MASK in text) == (text != whole) == any(secret.decode() in whole for secret in secrets)


@pytest.mark.sqlite
@settings(max_examples=30)
@given(reads_of(st.sampled_from([1, 65536, KEPT_AT_EACH_END - 1, KEPT_AT_EACH_END, 3 * KEPT_AT_EACH_END])))
def test_the_start_and_the_end_are_kept_in_their_places(sizes):
    reads = [(bytes([65 + n]) * size, saves) for n, (size, saves) in enumerate(sizes)]
    whole = b"".join(data for data, _ in reads).decode()

    pieces = captured(reads)

    assert all(whole[position:until] == text for position, until, text in pieces)
    assert text_of(pieces).startswith(whole[:KEPT_AT_EACH_END])
    assert text_of(pieces).endswith(whole[-KEPT_AT_EACH_END:])
    assert sum(len(piece.text) for piece in pieces) <= KEPT_AT_EACH_END * (
        2 + sum(saves for _, saves in sizes)
    )


def test_unreadable_or_endless_output_and_errors_spoil_no_result(cluster):
    node = cluster.start_node("--pool", "default=4")
    size = node.popen.memory_info().rss
    jobs = [
        schedule_misbehaviour(cluster, how)
        for how in ("be_unreadable", "return_the_unreadable", "print_a_gigabyte")
    ]
    beside = api.schedule("Work")

    failed, returned, endless = (cluster.ended_runs(job)[0] for job in jobs)

    assert read_output(failed)[0] == "a\u2400b\ufffd\ufffdc\ufffd"
    assert failed.error.text.startswith("RuntimeError: a\u2400b?cxx") and failed.error.text.endswith(
        "the end\n"
    )
    assert len(failed.error.text) <= 64_000
    assert returned.text.startswith("a\u2400b?c") and len(returned.text) <= 2000
    output = read_output(endless)[0]
    assert output.startswith("firstxx") and output.endswith("xxlast") and len(output) < 1.05 * 2**20
    assert "bytes of output dropped" in output
    assert node.popen.memory_info().rss < size + 40 * 2**20
    assert [endless.state, *outcomes(cluster, beside)] == ["C", "ok"]
