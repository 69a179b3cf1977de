"""Workbooks are read with their formulas, formats and sheets, or refused with a reason."""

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
        "book.xlsx:Plan: flow shop, 3 jobs x 2 machines; with skipped stages; through Cut and Sand"
    )


def test_a_merged_title_and_a_total_that_was_never_calculated_do_no_harm(save):
    def change(book, sheet):
        sheet.merge_range("A1:C1", "Week 14")
        sheet.write_row("A6", ["Total", "=SUM(B3:B5)", "=SUM(C3:C5)"])

    assert [each.name for each in sc.read(save(change, Plan=[[], *SHOP])).left_out] == ["Total"]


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
        (formatted("h:mm"), "no unit, unlike .* on row 3"),
        (formatted("[h]:mm"), "no unit, unlike .* on row 3"),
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


def with_formulas(save, *results, flag=""):
    """Save formulas from B2 down. `flag` puts a request to recalculate on the book or sheet."""

    def change(book, sheet):
        for row, result in enumerate(results, 1):
            sheet.write_formula(row, 1, "=C2*2", None, result)

    path = save(change)
    if flag != "book":
        rewritten(path, "xl/workbook.xml", b' fullCalcOnLoad="1"', b"")
    if flag == "sheet":
        rewritten(path, SHEET, b"</sheetData>", b'</sheetData><sheetCalcPr fullCalcOnLoad="true"/>')
    return path


@pytest.mark.parametrize(
    ("zero", "flag"),
    [("0.0", "book"), ("0.0", "sheet"), ("0.0", ""), ("0", "sheet"), ("0E0", ""), ("", "")],
)
def test_a_formula_that_was_never_calculated_is_not_0(save, zero, flag):
    path = with_formulas(save, 0, 4, flag=flag)
    rewritten(path, SHEET, b"</f><v>0</v>", f"</f><v>{zero}</v>".encode())
    with pytest.raises(sc.InputError, match=r"row 2 .*never calculated"):
        sc.read(path)


def test_a_formula_gives_0_if_its_program_is_seen_to_calculate(save):
    nameless = "xl/workbook.xml", b"<fileVersion", b"<other"
    assert sc.read(with_formulas(save, 0)).data.times[0, 0] == 0
    assert sc.read(rewritten(with_formulas(save, 0, 4), *nameless)).data.times[0, 0] == 0
    with pytest.raises(sc.InputError, match="never calculated"):
        sc.read(rewritten(with_formulas(save, 0), *nameless))
    path = rewritten(with_formulas(save, 0, 4), SHEET, b"</f><v>0<", b"</f><v>0.0<")
    assert sc.read(rewritten(path, SHEET, b"</f><v>4<", b"</f><v>4.0<")).data.times[0, 0] == 0


def with_formats(save, rows):
    """Save rows in which a cell may be a pair of a number and its format."""

    def change(book, sheet):
        for line, row in enumerate(rows):
            for place, cell in enumerate(row):
                value, code = cell if isinstance(cell, tuple) else (cell, "General")
                sheet.write(line, place, value, book.add_format({"num_format": code}))

    return save(change, Plan=[])


def times(cut, sand, heading="Sand"):
    return [["Job", "Cut", heading], ["P", (2, cut), (20, sand)], ["Q", (3, cut), (45, sand)]]


def items(first, second, capacity, heading="Weight"):
    rows = [["Tent", (2, first), (9, '"$"0')], ["Rope", (3, second), (4, "[$$-409]0.00")]]
    return [["Capacity", (4, capacity)], [], ["Item", heading, "Value"], *rows]


def places(headings, first, second):
    return [
        ["Name", *headings],
        ["P", (12.5, first), (3, second)],
        ["Q", (14, first), (8.5, second)],
    ]


HOURS, MINUTES, KG, GRAMS = '0" h"', '0" min"', '0" kg"', r"0\ \g"


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (times(HOURS, KG), r"row 2 \(P\), machine Sand: .*is in kg"),
        (times("0", HOURS, "Sand (min)"), r"shows hours, but the heading Sand \(min\) has minutes"),
        (times('0" heures"', r"0\'"), "is in '"),
        (times('[<10]0" h";0" min"', "0"), "in hours or minutes"),
        (times(HOURS, '0.0," h"'), "1,000 times"),
        (items(KG, GRAMS, KG), "row 5 .*shows g, but row 4"),
        (items(KG, KG, '0" t"'), "row 1: the capacity is in t, but the weights in kg"),
        (items(GRAMS, GRAMS, "0", "Weight (kg)"), "shows g, but the heading"),
        (places("xy", '0" km"', '0" m"'), "shows m, but .* has km"),
        (places(["lat", "lon"], '0.0"°N"', '0.0"°W"'), "shows w; .*minus sign"),
        ([["", "A", "B"], ["A", 0, (2, '0" km"')], ["B", (900, '0" m"'), 0]], "shows m"),
    ],
)
def test_formats_that_show_two_units_are_refused(save, rows, message):
    with pytest.raises(sc.InputError, match=message):
        sc.read(with_formats(save, rows))


@pytest.mark.parametrize(
    "rows",
    [
        times(MINUTES, '#,##0.0" Minuten";[Red]-0" Minuten";"none"', "Sand (min)"),
        times('_(* #,##0_);_(* (#,##0);_(* "-"_);_(@_)', MINUTES),
        times('[=1]0" hour";0" hours"', "0.00E+00"),
        times('[>=1000]0.0,"k";0', "# ?/?"),
        items(KG, KG, '0" kilos"', "Weight (kg)"),
        places(["lat", "lon"], '0.0"°N";0.0"°S"', '0.0"°E";0.0"°W"'),
    ],
)
def test_formats_that_show_one_unit_change_nothing(save, rows):
    plain = [[cell[0] if isinstance(cell, tuple) else cell for cell in row] for row in rows]
    found, wanted = sc.read(with_formats(save, rows)), sc.read(save(Plan=plain))
    assert (found.name, found.evaluate([0, 1])) == (wanted.name, wanted.evaluate([0, 1]))


@pytest.mark.parametrize(
    "names",
    [
        {"workbook.xml": "workbook2.xml"},
        {"sharedStrings.xml": "texts.xml", "styles.xml": "looks.xml"},
        {"xl/": "book/", "worksheets/": "pages/"},
    ],
)
def test_parts_are_found_by_their_relationships(save, names):
    def renamed(path):
        with zipfile.ZipFile(path) as archive:
            parts = [(name, archive.read(name).decode()) for name in archive.namelist()]
        with zipfile.ZipFile(path, "w") as archive:
            for name, text in parts:
                for old, new in names.items():
                    name, text = name.replace(old, new), text.replace(old, new)
                archive.writestr(name, text)
        return path

    def add_chart(book, sheet):
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Plan!$B$2:$B$4"})
        book.add_chartsheet().set_chart(chart)

    assert sc.read(renamed(save(add_chart))).name == sc.read(save()).name
    with pytest.raises(sc.InputError, match="no unit, unlike"):
        sc.read(renamed(save(formatted("h:mm"))))


def test_a_workbook_that_unpacks_to_too_much_is_refused(save, monkeypatch):
    monkeypatch.setattr("secateur.tables.files.workbook_scan.MAX_UNPACKED", 1 << 20)
    monkeypatch.setattr("secateur.tables.files.package.MAX_UNPACKED", 1 << 20)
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
