from bot.reports.templating import show_beside


def test_a_long_value_is_shown_where_it_changed():
    old, new = ("# note\n" * 90 + f"workers = {count}\n" + "# note\n" * 90 for count in (2, 8))
    assert "workers = 2" in show_beside(old, new)
    assert "workers = 8" in show_beside(new, old)
    assert len(show_beside(old, new)) < 140
    assert (show_beside(None, new), show_beside("a" * 50, "a" * 51)) == ("(absent)", f'"{"a" * 50}"')
