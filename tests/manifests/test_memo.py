from bot.manifests.tools.memo import Memo


def test_the_least_recently_used_result_makes_room():
    memo, computed = Memo(capacity=2500), []
    for name in (b"a", b"b", b"a", b"c", b"a", b"b"):
        assert memo.get([name], lambda name=name: computed.append(name) or name * 1000) == name * 1000
    assert computed == [b"a", b"b", b"c", b"b"]


def test_a_result_too_large_to_keep_displaces_no_other():
    memo = Memo(capacity=2500)
    memo.get([b"small"], lambda: b"kept")
    assert memo.get([b"large"], lambda: b"x" * 3000) == b"x" * 3000
    assert memo.get([b"small"], lambda: b"computed again") == b"kept"
