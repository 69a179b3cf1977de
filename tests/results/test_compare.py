"""`secateur compare` lines up saved results, and warns where they are not comparable."""

import json
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from secateur.cli.compare import compare
from secateur.common.errors import InputError
from secateur.results.saved_runs import read_run
from secateur.runtime.energy.reading import Reading
from secateur.runtime.energy.report import summarise


def result(seconds=2.0, gpu=600, cpu=None, clock=1980, **fields):
    readings = {
        "cpu": Reading(joules=cpu, seconds=seconds),
        "gpu:0": Reading(joules=gpu, seconds=seconds, clocks={clock: seconds}),
    }
    return {
        "problem": "pr1002",
        "maximize": False,
        "method": "mmas",
        "status": "feasible",
        "objective": 1000,
        "search_seconds": seconds,
        "energy": summarise(readings, seconds),
        "format_version": 1,
    } | fields


@pytest.fixture
def run(tmp_path, capsys):
    def run(*results, **options):
        files = [tmp_path / f"{letter}.json" for letter in "abcdef"[: len(results)]]
        for file, fields in zip(files, results, strict=True):
            file.write_text(json.dumps(fields))
        compare(list(map(str, files)), **options)
        return capsys.readouterr()

    return run


def test_a_problem_is_known_by_its_data_and_not_by_its_file(run):
    assert not run(result(problem_id="1"), result(problem_id="1", problem="a/pr1002")).err
    assert "different problems" in run(result(problem_id="1"), result(problem_id="2")).err


def test_a_resumed_run_is_not_compared_in_silence(run):
    assert "the energy of the last, in b.json" in run(result(), result(search_seconds=6.0)).err


def test_the_table_has_time_quality_energy_both_products_and_the_clock(run):
    printed = run(result(cpu=100), result(3.0, 400, 100, 1320, objective=1010))
    assert printed.out.splitlines() == [
        "problem pr1002, method mmas",
        "run     status    objective  behind  seconds  joules  watts  EDP (J s)  ED2P (J s^2)"
        "  GPU MHz",
        "a.json  feasible       1000    best     2.00     700    350      1,400         2,800"
        "     1980",
        "b.json  feasible       1010   1.00%     3.00     500    167      1,500         4,500"
        "     1320",
    ]
    assert printed.err == ""


def test_totals_that_lack_the_same_device_are_marked_but_comparable(run):
    printed = run(result(), result(gpu=500))
    assert "600*" in printed.out
    assert printed.out.endswith("* a partial total: without cpu\n")
    assert printed.err == ""


@pytest.mark.parametrize(
    ("other", "kind"), [(result(cpu=100), "complete"), (result(gpu=None, cpu=9), "without gpu:0")]
)
def test_totals_that_cover_different_things_are_not_compared_silently(run, other, kind):
    warning = f"the energy totals are not comparable: without cpu in a.json; {kind} in b.json"
    assert run(result(), other).err == f"warning: {warning}\n"
    assert json.loads(run(result(), other, as_json=True).out)["warnings"] == [warning]


def test_totals_with_gaps_in_time_are_not_comparable_with_each_other(run):
    broken = result(energy=summarise({"gpu:0": Reading(joules=9, seconds=1, reason="lost")}, 2))
    assert "not comparable: without some of gpu:0" in run(broken, broken).err


def test_energy_that_was_not_measured_is_unavailable_and_never_zero(run):
    runs = result(gpu=None), result(energy=None), result()
    assert run(*runs).out.count("unavailable") == 2
    energies = [each["energy"] for each in json.loads(run(*runs, as_json=True).out)["runs"]]
    assert [energy["energy_delay"] for energy in energies] == [None, None, 1200]


def test_each_problem_has_its_own_best(run):
    sack = [result(problem="sack", maximize=True, objective=value) for value in (50, 40, None)]
    printed = run(result(objective=0), result(objective=5), *sack, as_json=True)
    assert [each["behind"] for each in json.loads(printed.out)["runs"]] == [0, None, 0, 0.2, None]
    assert printed.err == "warning: the runs are of different problems: pr1002, sack\n"


def test_files_of_one_name_are_told_apart_by_their_folders(tmp_path, capsys):
    files = [tmp_path / folder / "run.json" for folder in ("fast", "slow")]
    for file in files:
        file.parent.mkdir()
        file.write_text(json.dumps(result()))
    compare(list(map(str, files)))
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()[2:4]]
    assert names == [str(Path("fast", "run.json")), str(Path("slow", "run.json"))]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_result_is_read_as_shells_save_it_and_with_unknown_fields(tmp_path, encoding):
    fields = result(problem="Zürich", objective=2**70 + 1, novelty={"seconds": "many"})
    file = tmp_path / "a.json"
    file.write_bytes(f"{json.dumps(fields, ensure_ascii=False)}\r\n".encode(encoding))
    found = read_run(file)
    assert (found.problem, found.objective, found.energy.joules) == ("Zürich", 2**70 + 1, 600)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot be read"),
        ("", "is empty"),
        ("status     optimal (proved)", "solve INSTANCE --json"),
        ('{"status": "opt', "is not valid JSON"),
        pytest.param('{"a":' * 200_000, "is not valid JSON", id="deep"),
        ("{}\n{}", "line 2: something follows the result"),
        ({"name": "left-pad"}, "is not a result"),
        ({"format_version": 2, "search_seconds": []}, "format_version 2, but .* up to 1"),
        (result(search_seconds=None), "has no search_seconds"),
        (result(search_seconds=-1), "search_seconds must be 0 or more, not -1"),
        (result(objective="7"), 'objective must be a number, not "7"'),
        (result(objective=True), "objective must be a number, not true"),
        (result(objective=float("nan")), "objective must be a finite number, not NaN"),
        (result(energy={"devices": [3]}), r"energy.devices\[0\] must be an object, not 3"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, content, cause):
    file = tmp_path / "bad.json"
    if content is not None:
        file.write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(InputError, match=f"bad.json.*{cause}"):
        read_run(file)


def test_users_text_stays_text_in_the_table_and_the_plot(run, tmp_path):
    name, plot = "$x^$ [red]<b>\x1b[2J\u65e5", tmp_path / "plot.svg"
    printed = run(result(problem=name), result(gpu=None, objective=None), plot=str(plot))
    texts = " ".join(ElementTree.parse(plot).getroot().itertext())
    for text in printed.out, printed.err, texts:
        assert "$x^$ [red]<b>\\x1b[2J\u65e5" in text
    for words in "unavailable", "Hatched: a partial total (without cpu)", "GPU clock", "1,200":
        assert words in texts


def test_a_png_is_drawn_without_changing_matplotlib(run, tmp_path):
    import matplotlib

    run(result(0.0, energy=None, objective=2**70), plot=str(tmp_path / "plot.PNG"))
    assert (tmp_path / "plot.PNG").read_bytes().startswith(b"\x89PNG")
    assert matplotlib.rcParams["text.parse_math"]


def test_a_plot_that_cannot_be_written_is_refused(run, tmp_path):
    from secateur.results.drawing.canvas import canvas

    with pytest.raises(InputError, match=r"a.json: the name of a plot must end in .png or .svg"):
        run(result(), plot=str(tmp_path / "a.json"))
    with (
        pytest.raises(InputError, match="cannot be written"),
        canvas(tmp_path / "none" / "plot.svg", 1, 1),
    ):
        pass


def test_a_table_needs_neither_numpy_nor_matplotlib(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(result()))
    code = (
        "import sys; from secateur.cli.compare import compare; compare(sys.argv[1:]);"
        "assert not {'numpy', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path / "a.json"], check=True)


def test_proofs_show_their_scheme_and_their_nodes(run):
    settings = {"scheme": "multi-pool", "stealing": "ring"}
    proofs = result(nodes=2**70, settings={}), result(nodes=1234, settings=settings)
    heading, default, pools = map(str.split, run(*proofs).out.splitlines()[1:4])
    assert heading[1:7] == ["scheme", "stealing", "status", "objective", "behind", "nodes"]
    assert (default[1], default[6]) == ("auto", f"{2**70:,}")
    assert (pools[1:3], pools[6]) == (["multi-pool", "ring"], "1,234")
    listed = json.loads(run(*proofs, as_json=True).out)["runs"]
    assert [(r["scheme"], r["nodes"]) for r in listed] == [("auto", 2**70), ("multi-pool", 1234)]


def test_a_result_of_the_first_release_still_opens(capsys):
    compare([str(Path(__file__).with_name("result_1.json"))], as_json=True)
    (row,) = json.loads(capsys.readouterr().out)["runs"]
    assert (row["status"], row["objective"], row["scheme"]) == ("optimal", 1278, "auto")
