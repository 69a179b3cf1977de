"""A shop's sheet gives the costs of the same shop in arrays, or an error that says what to do."""

import datetime as dt
import itertools
import re
import shlex
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import secateur as sc

TIMES = [[30, 90], [60, 20], [45, 120]]
ROWS = "A,30,90,{}|B,60,20,{}|C,45,120,{}"
DUES, RELEASES, WEIGHTS = [150, 70, 240], [100, 0, 35], [1, 5, 2]
MONDAY, EIGHT = {"begin": "2027-01-04 08:00"}, {"begin": "8:00"}
CHANGEOVERS = [[0, 6, 30], [12, 0, 3], [60, 15, 0]]
MATRIX = "From/To,c,A,B|B,3,12,-|A,30,,6|C,0,60,15"


@pytest.fixture
def save(tmp_path):
    def save(content, name="shop.csv"):
        (tmp_path / name).write_text(content.replace("|", "\n"), encoding="utf-8")
        return tmp_path / name

    return save


@pytest.fixture
def read(save):
    return lambda content, **options: sc.read(save(content), **options)


def costs(problem):
    orders = itertools.permutations(range(problem.space.size))
    return pytest.approx([float(problem.evaluate(list(order))) for order in orders])


def shop(times=TIMES, **terms):
    return costs(sc.flowshop(times, **terms)).expected


def with_column(heading, cells):
    return f"Order,Cut,Weld,{heading}|{ROWS.format(*cells)}"


def names(problem):
    return [each.name for each in problem.left_out]


@pytest.mark.parametrize(
    "heading",
    ["Due", "Due date", "Need by", "Ready by", "Due (min)", "Liefertermin", "Échéance", "Plazo"],
)
def test_due_times_are_known_by_their_heading(read, heading):
    assert costs(read(with_column(heading, DUES))) == shop(dues=DUES)


@pytest.mark.parametrize(
    "heading", ["Release", "Material ready", "Not before", "Hold until", "Freigabe", "Llegada"]
)
def test_release_times_are_known_by_their_heading(read, heading):
    assert costs(read(with_column(heading, [100, "", 35]))) == shop(releases=RELEASES)


@pytest.mark.parametrize("heading", ["Start", "Latest start", "Delivery time", "Target", "Due qty"])
def test_a_heading_in_doubt_needs_its_role(read, heading):
    table = with_column(heading, DUES)
    with pytest.raises(sc.InputError, match="may hold") as refusal:
        read(table)
    (pasted,) = shlex.split(re.search(r"--column (.*) \(columns=", str(refusal.value))[1])
    role = pasted.removeprefix(f"{heading}=")
    assert costs(read(table, columns={heading: role})) == shop(**{f"{role}s": DUES})


def test_a_blank_is_no_due_time_and_a_total_is_no_job(read):
    table = with_column("Due", [150, "", -5]) + "|Total,135,230,145"
    assert costs(read(table)) == shop(dues=[150, None, -5])


def test_weights_count_only_where_they_are_plainly_weights(read):
    table = "Job,Cut,Weld,Due,{}|A,30,90,150,1|B,60,20,70,5|C,45,120,240,2"
    for heading in ("Weight", "Penalty per hour", "Gewichtung"):
        assert costs(read(table.format(heading))) == shop(dues=DUES, weights=WEIGHTS)
    for heading in ("Weight (kg)", "Priority"):
        problem = read(table.format(heading))
        assert (costs(problem), names(problem)) == (shop(dues=DUES), [heading])
    assert "--column Priority=weight" in problem.guesses[0]
    problem = read(table.format("Priority"), columns={"Priority": "weight"})
    assert costs(problem) == shop(dues=DUES, weights=WEIGHTS)
    assert names(read(table.format("Weight"), objective="makespan")) == ["Weight"]


def test_one_machine_is_read_as_textbooks_write_it(read):
    times = [[30], [60], [45]]
    table = "job,p_j,w_j,d_j,r_j|1,30,1,150,100|2,60,5,70,0|3,45,2,240,35"
    assert costs(read(table)) == shop(times, dues=DUES, weights=WEIGHTS, releases=RELEASES)
    problem = read("Job,Duration,Weight|1,30,1|2,60,5|3,45,2", objective="flow-time")
    assert costs(problem) == shop(times, weights=WEIGHTS, objective="flow-time")


def test_quantities_need_the_users_word(read):
    table = with_column("Qty", ["2 pcs", 1, 3])
    with pytest.raises(sc.InputError, match=r"--column Qty=quantity.*--ignore Qty"):
        read(table)
    assert costs(read(table, columns={"Qty": "quantity"})) == shop(quantities=[2, 1, 3])


def test_a_zero_or_a_dash_skips_a_stage(read):
    times = [[1, 6, 0], [1, 0, 5], [1, 6, 0], [1, 0, 5]]
    table = "Job,Mix,Oven 1,Oven 2|A,1,6,0|B,1,-,5|C,1,6,\u2013|D,1,0,5"
    skipping = shop(times, skipped=np.equal(times, 0))
    assert costs(read(table)) == skipping != shop(times)
    assert costs(read(table, columns=dict.fromkeys(["Oven 1", "Oven 2"], "no-skip"))) == shop(times)
    turned = "Machine,A,B,C,D|Mix,1,1,1,1|Oven 1,6,-,6,0|Oven 2,0,5,0,5"
    assert costs(read(turned)) == skipping
    assert costs(read(turned, columns={"Oven 1": "no-skip", "Oven 2": "no-skip"})) == shop(times)
    assert costs(read("4 3|1 6 0|1 0 5|1 6 0|1 0 5")) == shop(times)


@pytest.mark.parametrize(
    "table",
    [
        "Job,Cut,Weld|A,0:30,1:30|B,1:00,0:20|C,0:45,2:00",
        "Job;Cut;Weld|A;30 min;1,5 h|B;1 h;20 Min.|C;45 min;2h|Total;2:15;3h50",
        "Job\tCut\tWeld\tTotal|A\t0:30:00\t1h30m\t2:00|B\t1:00\t1200 s\t1:20|C\t0:45\t2 h\t2:45",
        "Job,Cut (h),Weld (min)|A,0.5,90|B,1,20|C,0.75,120",
        "Job,Cut (heures),Weld (heures)|A,0.5,1.5|B,1,20 min|C,0.75,2",
        "Job,Cut (mm:ss),Weld (h:mm)|A,30:00,1:30|B,60:00,0:20|C,45:00,2:00",
        "Job,Cut,Weld,Unit|A,0.5,1.5,h|B,60,20,min|C,0.75,2,h",
        "Machine,A,B,C|Cut (h),0.5,1,0.75|Weld,1:30,0:20,2:00",
    ],
)
def test_durations_count_in_minutes(read, table):
    assert costs(read(table)) == shop()


def test_plain_numbers_keep_their_unit_unless_another_is_used(read):
    table = "Job,Cut (h),Weld (h),{}|A,0.5,1.5,{}|B,1,2,{}"
    assert costs(read(table.format("Due", 2, 3))) == shop([[0.5, 1.5], [1, 2]], dues=[2, 3])
    in_minutes = shop([[30, 90], [60, 120]], dues=[120, 180])
    assert costs(read(table.format("Due (min)", 120, 180))) == in_minutes
    assert costs(read(table.format("Due", 2, 3), **EIGHT)) == in_minutes
    titled = "All times in hours|" + table.replace(" (h)", "").format("Due", "10:00", "11:00")
    assert costs(read(titled, **EIGHT)) == in_minutes


@pytest.mark.parametrize(
    ("cells", "options", "dues"),
    [
        (["2027-01-04 10:30", "2027-01-04 09:10", "2027-01-04 12:00"], MONDAY, DUES),
        (["04.01.2027 10:30", "4 Jan 2027 9:10", "12:00"], MONDAY, DUES),
        (["10:30", "9h10", "12 pm"], EIGHT, DUES),
        (["2:30", "1:10", "4:00"], {}, DUES),
        (["2.5 h", "70 min", "4 h"], EIGHT, DUES),
        (["0:10", "8:00", "25:00"], EIGHT, [10, 480, 1500]),
        (["2027-01-03", "2027-01-02", ""], MONDAY, [-480, -1920, None]),
        ([46390, 46389, "-"], MONDAY, [-480, -1920, None]),
        ([20270103, 20270102, ""], MONDAY, [-480, -1920, None]),
    ],
)
def test_dates_and_times_of_day_count_from_the_beginning(read, cells, options, dues):
    problem = read(with_column("Due", cells), objective="max-lateness", **options)
    assert costs(problem) == shop(dues=dues, objective="max-lateness")
    assert "times without a unit are taken for minutes" in problem.guesses


def test_a_date_and_its_time_may_have_a_column_each(read):
    cells = ["2027-01-04,10:30", "2027-01-04,09:10", "2027-01-04,12:00"]
    assert costs(read(with_column("Due date,Due time", cells), **MONDAY)) == shop(dues=DUES)


def test_one_column_of_dates_shows_how_another_is_written(read):
    table = with_column("Ready,Due", ["4/1/2027 9:40,", ",13/1/2027", "4/1/2027 8:35,"])
    options = {"objective": "makespan", **MONDAY}
    assert costs(read(table, **options)) == shop(releases=RELEASES)
    with pytest.raises(sc.InputError, match="the day or the month first"):
        read(table.replace("13/", "12/"), **options)


def test_a_release_before_the_beginning_is_none(read):
    table = with_column("Ready", ["2027-01-04 09:40", "2026-12-20", "8:35"])
    assert costs(read(table, **MONDAY)) == shop(releases=RELEASES)


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (with_column("Ship by", ["2027-01-04"] * 3), {}, "is a date; .*--begin.*--ignore"),
        (with_column("Due", [46391] * 3) + "|Total,135,230,139173", {}, "is a date.*--begin"),
        (with_column("Due", ["9:00", "14:00", ""]), {}, "--begin 8:00.*--begin 0:00"),
        (with_column("Due", ["2027-01-04", 5, ""]), MONDAY, "line 3.*plain number among dates"),
        (with_column("Due", [5, "ASAP", 7]), {}, "line 3 .B., column Due: ASAP"),
        (with_column("Delivery day", [1, 2, 3]), {}, "in days"),
        (with_column("Due", ["1 day", "2 days", ""]), {}, "counts in days"),
        (with_column("Due week", [1, 2, 3]), MONDAY, "in weeks"),
        (with_column("Due (h)", [1, 2, 3]), {}, "the times have no unit"),
        (with_column("Release", [1, -2, 3]), {}, "line 3.*negative"),
        (with_column("Due,Deadline", ["1,2"] * 3), {}, "could both hold"),
        (with_column("Paint", [1, "", 3]), {}, "line 3.*empty cell.*0 or a dash"),
        (with_column("Paint", [1, "1:30", 3]), {}, "no unit, unlike 1:30 on line 3"),
        (with_column("When", ["8:00"] * 3), {"problem": "flowshop"}, "not clear"),
        ("Job,Cut (min)|A,1:30|B,0:45", {}, r"\(h:mm\) or \(mm:ss\)"),
        ("Job,Cut,Due|A,2 h,8|B,1 h,3", {}, "Due: 8 has no unit"),
        ("Job,Cut|A,1:30|B,0:45|Total,2:10", {}, "does not hold the sums"),
        ("Job,Cut|A,1|Qty,2", {"columns": {"Qty": "quantity"}}, "is a row"),
        ("Machine,A,B|Cut,3,5|Due,9,x", {}, r"column 3 \(B\), row Due"),
        ("Machine,A,B,Ready|Cut,3,5,1|Weld,9,2,4", {}, "must be a row"),
    ],
)
def test_doubt_is_refused(read, table, options, message):
    with pytest.raises(sc.InputError, match=message):
        read(table, **options)


def test_where_rows_are_machines_the_terms_are_rows(read):
    table = "Machine,A,B,C,Total|Due,10:30,9:10,12:00,|Cut,30,60,45,135|Weld,90,20,120,230|N,2,1,3"
    problem = read(table + ",6", columns={"N": "quantity"}, **EIGHT)
    assert costs(problem) == shop(dues=DUES, quantities=[2, 1, 3])


@pytest.mark.parametrize(
    "table",
    [
        "Job,Machine,Time|A,Cut,30|B,Cut,60|C,cut,45|A.,Weld,90|B,Weld,20|C,Weld,120",
        "Job,Op,Minutes|A,20,90|A,10,30|B,10,60|B,20,20|C,20,120|C,10,45",
        "Job,Order,Machine,Time|A,2,Q,90|A,1,P,30|B,2,Q,20|B,1,P,60|C,2,Q,120|C,1,P,45",
        "Job,Stage,Time|A,S10,90|A,S9,30|B,S9,60|B,S10,20|C,S9,45|C,S10,120",
        "Part,Step,Time|A,Cut,0:30|,Weld,1:30||B,Cut,1 h|,Weld,0:20||C,Cut,0:45|,Weld,2 h",
        "Job,What,Time|A,Cut,30|A,Weld,90|B,Cut,60|B,Weld,20|C,Cut,45|C,Weld,120|Total,,365",
        "Client,Order,Seq,Operation,Work center,Run time|X,A,2,Join,7,90|X,A,1,Saw,9,30|"
        "X,B,1,Trim,9,60|X,B,2,Tack,7,20|Y,C,1,Saw,9,45|Y,C,2,Join,7,120",
    ],
)
def test_a_row_for_each_operation_gives_the_same_shop(read, table):
    problem = read(table)
    assert (costs(problem), problem.labels) == (shop(), ("A", "B", "C"))


@pytest.mark.parametrize("seed", range(20))
def test_shuffled_operations_give_the_shop_that_they_were_made_from(read, seed):
    chance = np.random.default_rng(seed)
    times = chance.integers(1, 30, (4, 4)) * (chance.random((4, 4)) < 0.7)
    times[range(4), chance.permutation(4)] = 7
    dues, quantities = chance.integers(10, 90, 4), chance.integers(1, 4, 4)
    stations = chance.permutation(["Saw", "Mill", "Oven", "Press"])
    rows = [
        f"J{job},{10 * at},{stations[at]},{times[job, at]},{dues[job]},{quantities[job]}"
        for job, at in chance.permutation(np.argwhere(times))
    ]
    problem = read("|".join(["Job,Seq,Machine,Time,Due,Qty", *rows]), columns={"Qty": "quantity"})
    jobs = [int(label[1]) for label in problem.labels]
    terms = {"dues": dues[jobs], "quantities": quantities[jobs], "skipped": times[jobs] == 0}
    assert costs(problem) == shop(times[jobs], **terms)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A,1,Cut,3,9|A,2,Weld,4,|B,1,Weld,5,|B,2,Cut,1,", "A goes from Cut to Weld, B.*job shop"),
        ("A,1,P,3,|A,2,Q,4,|B,1,Q,5,|B,2,R,1,|C,1,R,2,|C,2,P,2,", "C goes from R to P.*job shop"),
        ("A,1,Cut,3,|A,2,Weld,4,|A,3,Cut,5,|B,1,Cut,1,", "line 4.*Cut comes twice.*job shop"),
        ("A,1,Saw,3,|A,1,Laser,4,|B,1,Saw,5,|B,2,Weld,1,", "line 3.*choice of machines"),
        ("A,1,Cut,3,9|A,2,Weld,4,8|B,1,Cut,5,|B,2,Weld,1,", "line 3.*has 8.*9 for the same job"),
        (",1,Cut,3,|A,2,Weld,4,|B,1,Cut,5,|B,2,Weld,1,", "line 2.*belongs to no job"),
        ("A,1,Cut,3,|A,2,,4,|B,1,Cut,5,|B,2,Weld,1,", "line 3.*Machine: has an empty cell"),
    ],
)
def test_operations_that_make_no_flow_shop_are_refused(read, rows, message):
    with pytest.raises(sc.InputError, match=message):
        read(f"Job,Step,Machine,Time,Due|{rows}")


def test_steps_under_an_unknown_heading_need_their_role(read):
    table = "Job,What,Time|A,u,30|A,v,90|B,u,60|B,v,20|C,u,45|C,v,120"
    with pytest.raises(sc.InputError, match="--column What=machine"):
        read(table)
    assert costs(read(table, columns={"What": "machine"})) == shop()


def test_changeovers_are_matched_by_the_names_of_the_jobs(read, save):
    table = "Job,Cut (min),Weld (min)|A,30,90|B,60,20|C,45,120"
    for matrix in (
        MATRIX,
        "0,6,30|12,0,3|60,15,0",
        "To/From,A,B,C|A,0,12,60|B,6,0,15|C,30,3,0",
        ",A,B,C|A,-,6 min,0:30|B,0.2 h,-,180 s|C,1 h,0:15,-",
        "Job (h),A,B,C,D|A,0,0.1,0.5,1|B,0.2,0,0.05,1|C,1,0.25,0,1|D,1,1,1,0",
    ):
        problem = read(table, changeovers=save(matrix, "matrix.csv"))
        assert costs(problem) == shop(changeovers=CHANGEOVERS)
    assert names(problem) == ["D"]
    problem = read(table, changeovers={"weld": save(MATRIX, "matrix.csv")}, no_wait=True)
    assert costs(problem) == shop(changeovers={2: CHANGEOVERS}, no_wait=True)


def test_plain_changeovers_have_the_unit_of_the_times(read):
    problem = read("Job,Cut (h)|A,1|B,2", changeovers=[[0, 0.5], [0.25, 0]], **EIGHT)
    assert costs(problem) == [210, 195]


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (",A,B|A,0,1|B,1,0", "no row and column for C"),
        (MATRIX.replace("12", ""), "line 2 .*empty cell"),
        (MATRIX.replace("12", "-12"), "line 2 .*negative"),
        (",Start,A,B,C|Start,0,1,1,1|A,0,0,1,1|B,0,1,0,1|C,0,1,1,0", "before the first job"),
    ],
)
def test_changeovers_that_do_not_fit_are_refused(read, save, matrix, message):
    with pytest.raises(sc.InputError, match=rf"matrix\.csv.*{message}"):
        read("Job,Cut|A,1|B,2|C,3", changeovers=save(matrix, "matrix.csv"))


def test_benchmarks_take_the_options_of_a_shop(read, save):
    options = {"objective": "flow-time", "no_wait": True}
    matrix = save(",3,1,2|2,3,12,0|1,30,0,6|3,0,60,15", "matrix.csv")
    problem = read("3 2|30 90|60 20|45 120", changeovers={"2": matrix}, **options)
    assert costs(problem) == shop(changeovers={2: CHANGEOVERS}, **options)
    assert "no waiting" in sc.read("ta001", **options).name


def test_a_workbook_has_durations_dates_and_a_sheet_of_changeovers(tmp_path):
    xlsxwriter = pytest.importorskip("xlsxwriter")
    path, begin = tmp_path / "book.xlsx", dt.datetime(2027, 1, 4, 8)
    with xlsxwriter.Workbook(path) as book:
        codes = "h:mm", '0" min"', "dd/mm/yyyy hh:mm", "[h]:mm"
        clock, minutes, date, span = (book.add_format({"num_format": code}) for code in codes)
        plan, matrix = book.add_worksheet("Plan"), book.add_worksheet("Colours")
        plan.write_row(0, 0, ["Job", "Cut", "Weld", "Due"])
        matrix.write_row(0, 1, "ABC")
        for row, (name, (cut, weld), due) in enumerate(zip("ABC", TIMES, DUES, strict=True), 1):
            plan.write(row, 0, name)
            plan.write(row, 1, cut / 1440, clock)
            plan.write(row, 2, weld, minutes)
            plan.write(row, 3, begin + dt.timedelta(minutes=due), date)
            matrix.write(row, 0, name)
            matrix.write_row(row, 1, np.divide(CHANGEOVERS[row - 1], 1440), span)
    problem = sc.read(f"{path}:Plan", begin=begin, changeovers=f"{path}:Colours")
    assert costs(problem) == shop(dues=DUES, changeovers=CHANGEOVERS)
    with pytest.raises(sc.InputError, match=r"pick one, as in .*:Colours"):
        sc.read(f"{path}:Plan", begin=begin, changeovers=path)


def test_a_frame_has_timedeltas_timestamps_and_a_frame_of_changeovers():
    pd = pytest.importorskip("pandas")
    begin = pd.Timestamp("2027-01-04 08:00")
    jobs = pd.DataFrame(TIMES, [*"ABC"], ["Cut", "Weld"]).apply(pd.to_timedelta, unit="min")
    jobs["Weight"] = WEIGHTS
    problem = sc.flowshop(jobs, objective="flow-time")
    assert costs(problem) == shop(weights=WEIGHTS, objective="flow-time")
    jobs["Due"] = begin + pd.to_timedelta([150, None, 240], "min")
    matrix = pd.DataFrame(CHANGEOVERS, [*"ABC"], [*"ABC"]).loc[[*"CAB"], [*"BCA"]]
    problem = sc.flowshop(jobs, begin=begin, changeovers={"Cut": matrix})
    terms = {"dues": [150, None, 240], "weights": WEIGHTS, "changeovers": {1: CHANGEOVERS}}
    assert costs(problem) == shop(**terms)
    assert shop(labels=[*"ABC"], changeovers=matrix) == shop(changeovers=CHANGEOVERS)


def test_seconds_are_fractions_of_a_minute(read):
    assert costs(read("Job,Cut|A,0:00:20|B,45 s")) == [Fraction(65, 60)] * 2


@pytest.mark.parametrize(
    ("heading", "cells", "options", "cause"),
    [
        ("Due", ["1030", "0900", "1200"], {}, "may be a time of day"),
        ("Due", ["1030", "900", "1200"], EIGHT, "may be a time of day"),
        ("Due", ["10.30", "9.00", "12.00"], EIGHT, "may be a time of day"),
        ("Due", ["10:00", "9:00", "24:00"], {}, "--begin"),
        ("Predecessor", ["C", "A", ""], {}, "must follow others"),
        ("Depends on", ["C", "", ""], {}, "must follow others"),
    ],
)
def test_a_term_that_would_be_misread_is_refused(read, heading, cells, options, cause):
    with pytest.raises(sc.InputError, match=cause):
        read(with_column(heading, cells), **options)


def test_typed_due_times_beside_minutes_and_the_last_date_of_a_calendar(read):
    table = "Job,Cut (min),Weld (min),Due|" + ROWS
    assert costs(read(table.format("2:30", "1:10", "4:00"))) == shop(dues=DUES)
    dated = read(table.format("2027-01-04 10:30", "9999-12-31", "2027-01-04 12:00"), **MONDAY)
    assert costs(dated) == shop(dues=[150, None, 240])


def test_midnight_among_a_workbooks_due_times_is_in_doubt(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"default_date_format": "d.m.yy h:mm"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["Job", "Cut", "Due"])
        sheet.write_row(1, 0, ["A", 30, dt.datetime(2027, 1, 4, 9)])
        sheet.write_row(2, 0, ["B", 40, dt.datetime(2027, 1, 5)])
    with pytest.raises(sc.InputError, match="midnight or a date alone"):
        sc.read(tmp_path / "a.xlsx", **MONDAY)


def test_due_times_as_an_argument_may_be_dates_durations_or_in_the_frames_unit():
    spans = [dt.timedelta(minutes=due) for due in DUES]
    dates = [dt.datetime(2027, 1, 4, 8) + span for span in spans]
    named = dict(zip("CBA", DUES[::-1], strict=True))
    for dues in spans, dates, np.array(spans, "m8[ns]"), pd.Series(dates), named, DUES:
        assert costs(sc.flowshop(TIMES, dues=dues, labels=[*"ABC"], **MONDAY)) == shop(dues=DUES)
    hours = pd.DataFrame(np.array(TIMES) / 60, columns=["Cut (h)", "Weld (h)"])
    assert costs(sc.flowshop(hours, dues=[2.5, 1, 4], **MONDAY)) == shop(dues=[150, 60, 240])
    with pytest.raises(sc.InputError, match="times has them too"):
        sc.flowshop(hours.assign(Due=[1, 2, 3]), dues=DUES)
    with pytest.raises(sc.InputError, match="timedelta64"):
        sc.flowshop(np.array(TIMES, "m8[ns]"))
