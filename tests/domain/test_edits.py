from hypothesis import given, settings
from hypothesis import strategies as st

from bot.domain.edits import FileEdit, Splice, spliced

files = st.none() | st.text("ab \n\r\u2028é😀", max_size=40)


@settings(derandomize=True, max_examples=500, deadline=None)
@given(files, files)
def test_a_stored_edit_turns_before_into_after(before, after):
    stored = FileEdit.between("a.yaml", before, after).model_dump_json()
    assert FileEdit.model_validate_json(stored).applied_to(before) == after


def test_an_edit_holds_only_the_characters_that_changed():
    edit = FileEdit.between("a.yaml", "port: 80\npassword: kept\ntag: v1\n", "port: 81\npassword: kept\ntag: v2\n")
    assert edit.splices == (Splice(7, 8, "1"), Splice(30, 31, "2"))


def test_a_line_that_is_common_in_a_long_file_is_not_copied_into_the_edit():
    def file(tag):
        others = "".join(f"name: {n}\npassword: kept\n" for n in range(150))
        return f"{others}name: last\ntag: {tag}\npassword: kept\nport: {tag}\n"

    assert [splice.text for splice in FileEdit.between("a.yaml", file(1), file(2)).splices] == ["2", "2"]


def test_splices_apply_in_any_order_and_insertions_keep_theirs():
    assert spliced("abc", [Splice(2, 3, "C"), Splice(1, 1, "2"), Splice(1, 1, "1")]) == "a21bC"
