"""What a workbook can hold beyond the cells of a CSV file."""

import zipfile

import pytest

import secateur as sc

xlsxwriter = pytest.importorskip("xlsxwriter")

SHOP = [["Job", "Cut", "Sand"], [1001, 0.5, 0], [1002, 0.1 + 0.6, 1.234], [1003, "0.2", 9]]
SHEET = "xl/worksheets/sheet1.xml"


@pytest.fixture
def save(tmp_path):
    def save(change=lambda book, sheet: None, **sheets):
        with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
            for name, rows in (sheets or {"Plan": SHOP}).items():
                sheet = book.add_worksheet(name)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
            change(book, sheet)
        return tmp_path / "book.xlsx"

    return save


def rewritten(path, part, old, new):
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert old in parts[part]
    parts[part] = parts[part].replace(old, new, 1)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def test_numbers_are_what_the_sheet_shows_and_a_formula_is_its_result(save):
    problem = sc.read(save(lambda book, sheet: sheet.write_formula("C4", "=3*3", None, 9)))
    assert problem.data.times.tolist() == [[500, 0], [700, 1234], [200, 9000]]
    assert problem.labels == (1001, 1002, 1003)
    assert problem.name.endswith(
        "book.xlsx:Plan: flow shop, 3 jobs x 2 machines; through Cut and Sand"
    )


def test_a_merged_title_and_a_total_that_was_never_calculated_do_no_harm(save):
    def change(book, sheet):
        sheet.merge_range("A1:C1", "Week 14")
        sheet.write_row("A6", ["Total", "=SUM(B3:B5)", "=SUM(C3:C5)"])

    assert sc.read(save(change, Plan=[[], *SHOP])).name.endswith("the row Total is left out")


def test_a_sheet_is_picked_by_name_or_number_unless_only_one_has_numbers(save):
    assert sc.read(save(Notes=[["Read me"]], Plan=SHOP)).space.size == 3
    assert sc.read(save(lambda book, sheet: sheet.hide(), Plan=SHOP, Old=SHOP[:2])).space.size == 3
    path = save(Plan=SHOP, Old=SHOP[:2])
    assert sc.read(f"{path}:old").space.size == sc.read(f"{path}:2").space.size == 1
    for choice, message in (("", "sheets Plan, Old; pick one"), (":New", "only Plan, Old")):
        with pytest.raises(sc.InputError, match=message):
            sc.read(f"{path}{choice}")


def test_a_qap_may_stand_on_two_sheets(save):
    flows = [["", "P", "Q"], ["P", 0, 1.5], ["Q", 2, 0]]
    metres = [["", "S", "N"], ["N", 30, 0], ["S", 0, 40]]
    problem = sc.read(save(Metres=metres, Flows=flows))
    assert (problem.evaluate([0, 1]), problem.labels) == (125, ("N", "S"))
    path = save(A=flows, Plan=SHOP, B=metres)
    assert sc.read(f"{path}:A+B", problem="qap").evaluate([0, 1]) == 125


def formatted(pattern):
    return lambda book, sheet: sheet.write("B3", 0.0625, book.add_format({"num_format": pattern}))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda book, sheet: sheet.write("B3", "=1+1"), "row 3 .*never calculated"),
        (lambda book, sheet: sheet.write_row("A5", ["=A4+1", "=B4", "=C4"]), "row 5 .*never calc"),
        (lambda book, sheet: sheet.write_formula("B3", "=1/0", None, "#DIV/0!"), "row 3 .*#DIV/0!"),
        (lambda book, sheet: sheet.write("B3", True), "row 3 .*'True' is not a number"),
        (lambda book, sheet: sheet.merge_range("B2:B3", 4), "row 3 .*merged cell"),
        (lambda book, sheet: sheet.set_row(2, options={"hidden": True}), "row 3 is hidden"),
        (lambda book, sheet: sheet.set_column("C:C", options={"hidden": True}), "column C is hid"),
        (lambda book, sheet: sheet.write("XFD1000", 1), "more than 10,000,000 cells"),
        (formatted("h:mm"), "row 3 .*formatted as a time"),
        (formatted("[h]:mm"), "row 3 .*formatted as a time"),
    ],
)
def test_a_cell_that_is_not_what_it_seems_is_named(save, change, message):
    with pytest.raises(sc.InputError, match=rf"book\.xlsx:Plan.*{message}"):
        sc.read(save(change))


@pytest.mark.parametrize(
    ("part", "old", "new", "message"),
    [
        (SHEET, b"</sheetData>", b"", "damaged"),
        (SHEET, b"<worksheet", b'<!DOCTYPE w [<!ENTITY a "b">]><worksheet', "damaged"),
        ("xl/sharedStrings.xml", b'uniqueCount="', b'uniqueCount="100000000', "declares more"),
    ],
)
def test_a_damaged_workbook_is_refused(save, part, old, new, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read(rewritten(save(), part, old, new))


def test_a_workbook_that_unpacks_to_too_much_is_refused(save, monkeypatch):
    monkeypatch.setattr("secateur.formats.survey.MAX_UNPACKED", 1 << 20)
    with pytest.raises(sc.InputError, match="unpacks to more than 1 MiB"):
        sc.read(rewritten(save(), SHEET, b"<sheetData>", b"<sheetData>" + b" " * (1 << 20)))
    with pytest.raises(sc.InputError, match="more than 1 MiB of text"):
        sc.read(save(Plan=[["a" * 30_000, 1]] * 40))


def test_other_workbooks_are_refused_with_advice(tmp_path):
    (tmp_path / "a.xls").write_bytes(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1")
    with zipfile.ZipFile(tmp_path / "a.ods", "w") as archive:
        archive.writestr("content.xml", "")
    for name in ("a.xls", "a.ods"):
        with pytest.raises(sc.InputError, match=r"save it as \.xlsx or \.csv"):
            sc.read(tmp_path / name)
