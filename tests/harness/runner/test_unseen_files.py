"""Files that compiled libraries and other programs read count as inputs, and innocent files do not."""

import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soundfile
from safetensors.numpy import save_file
from support.runs import detection_set, seeded_system, visits, wait_until

import callmark

pytestmark = pytest.mark.usefixtures("without_reports")

LOAD = "from safetensors.numpy import load_file, save_file\n"
FAILS_ONCE = 'assert audio.name == "r0.wav" or Path(__file__).with_name("mended").exists()\n'


@pytest.fixture
def data(tmp_path):
    return detection_set(tmp_path / "set", 2)


def save_end(path, end):
    path.parent.mkdir(exist_ok=True)
    save_file({"end": np.array([end])}, path)


def ends(run):
    return run.predictions()["Endtime"].tolist()


def marks(out):
    (stored,) = callmark.open_results(out / "results")
    return {stored.currency(label) for label in stored.systems}


@pytest.mark.parametrize(
    "path",
    [
        'os.path.expanduser("~/current/w0.safetensors")',
        'Path.home() / "current" / f"w{0}.safetensors"',
        'os.path.join(os.environ["MODELS"], "w%d.safetensors" % len(""))',
        'os.environ["MODELS"] + "/w0.safetensors"',
    ],
)
def test_a_failed_run_does_not_resume_after_a_link_to_its_weights_is_moved(tmp_path, monkeypatch, data, path):
    home = tmp_path / "home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("MODELS", str(home / "current"))
    save_end(home / "first" / "w0.safetensors", 2.5)
    save_end(home / "second" / "w0.safetensors", 2.6)
    (home / "current").symlink_to("first")
    system = seeded_system(
        tmp_path / "code", f'{LOAD}{FAILS_ONCE}return [(2.1, load_file({path})["end"][0])]'
    )
    assert callmark.run(data, system, jobs=1, out=tmp_path).failed
    system.with_name("mended").touch()
    (home / "current").unlink()
    (home / "current").symlink_to("second")
    assert ends(callmark.run(data, system, jobs=1, out=tmp_path).runs[0]) == [2.6, 2.6]


def test_a_notebook_class_sees_a_new_template_recording(tmp_path, monkeypatch, data):
    (tmp_path / "notebook").mkdir()
    monkeypatch.chdir(tmp_path / "notebook")
    template = str(tmp_path / "template.wav")

    class Matcher(callmark.Detector):
        depends = ()

        def learn(self, shots, seed):
            self.seconds = callmark.Audio.open(template).duration

        def detect(self, audio, start):
            return [(2.0, 2.0 + self.seconds)]

    for length in (500, 750):
        soundfile.write(template, np.zeros(length), 1000)
        assert ends(callmark.run(data, Matcher, jobs=1, out=tmp_path).runs[0]) == [2 + length / 1000] * 2


@pytest.mark.skipif(sys.platform == "darwin", reason="macOS doesn't count what a process writes")
def test_weights_that_another_program_replaces_during_a_run_fail_it(tmp_path, data):
    weights = tmp_path / "models" / "w.safetensors"
    save_end(weights, 2.5)
    system = seeded_system(
        tmp_path / "code",
        f"{LOAD}end = load_file({str(weights)!r})['end'][0]\n"
        "Path(__file__).with_name('loaded').touch()\n"
        "while not Path(__file__).with_name('replaced').exists(): time.sleep(0.01)\n"
        "return [(2.1, end)]",
    )
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(callmark.run, data, system, jobs=1, out=tmp_path)
        wait_until(system.with_name("loaded").exists)
        save_end(weights, 2.6)
        system.with_name("replaced").touch()
        (run,) = running.result().failed
    assert "w.safetensors changed while the run was going" in run.record.failures[0].error
    assert ends(callmark.run(data, system, jobs=1, out=tmp_path).runs[0]) == [2.6, 2.6]


def test_a_systems_own_outputs_and_innocent_files_mark_no_row(tmp_path, data):
    system = seeded_system(
        tmp_path / "code",
        LOAD
        + """import json, logging, sqlite3
here = Path(__file__).parent
logging.basicConfig(filename=here / "train.log")
(here / "history.json").write_text(json.dumps(os.getpid()))
save_file({"w": np.full(3, os.getpid())}, here / "last.safetensors")
if audio.name == "r1.wav":
    save_file({"w": np.full(3, os.getpid())}, here / "best.safetensors")
with sqlite3.connect(here / "runs.db") as db:
    db.execute("create table if not exists runs (pid)")
    db.execute("insert into runs values (?)", [os.getpid()])
""",
    )
    for pause in (0.0, 0.001, 0.002):
        assert not callmark.run(data, system, settings={"pause": pause}, jobs=2, out=tmp_path).failed
        assert marks(tmp_path) == {"current"}
        for name in ("notes.docx", "scores.json", "other.npz", "plot.py", "backup.zip", "owl.mp3"):
            system.with_name(name).write_text(str(pause))


@pytest.fixture
def command(tmp_path):
    """An outside command that logs beside itself, and reads its model from another folder."""
    (tmp_path / "code").mkdir()
    (tmp_path / "end.cfg").write_text("2.5")
    (tmp_path / "code" / "theirs.toml").write_text(
        'command = ["sh", "go.sh", "{audio}", "{output}"]\n[settings]\nlevel = 0'
    )
    (tmp_path / "code" / "go.sh").write_text(
        'name=$(basename "$1"); echo $name >> visits; [ $name = r0.wav -o -e mended ] || exit 1\n'
        f'end=$(cat "{tmp_path / "end.cfg"}")\n'
        'printf "Audiofilename,Starttime,Endtime\\n$name,2.1,$end\\n" > "$2"'
    )
    return tmp_path / "code" / "theirs.toml"


@pytest.mark.parametrize(("end", "redone"), [(2.5, ["r1.wav"]), (2.6, ["r0.wav", "r1.wav"])])
def test_a_command_resumes_unless_a_file_that_its_script_quotes_has_changed(
    tmp_path, data, command, end, redone
):
    assert callmark.run(data, command, jobs=1, out=tmp_path).failed
    visits(command)
    for name in ("mended", "figures.py", "notes.docx"):
        command.with_name(name).touch()
    if end != 2.5:
        (tmp_path / "end.cfg").write_text(str(end))
    assert ends(callmark.run(data, command, jobs=1, out=tmp_path).runs[0]) == [end, end]
    assert visits(command) == redone


def test_a_commands_own_checkpoints_mark_no_row(tmp_path, data, command):
    script = command.with_name("go.sh")
    script.write_text(
        script.read_text() + "\necho $$ > last.ckpt; echo $$ > $name.npy; [ -e once.pkl ] || echo > once.pkl"
    )
    command.with_name("mended").touch()
    for level in (1, 2):
        callmark.run(data, command, settings={"level": level}, jobs=1, out=tmp_path)
        assert marks(tmp_path) == {"current"}


def test_a_command_whose_weights_change_in_one_unit_is_unverified(tmp_path, data, command):
    script = command.with_name("go.sh")
    script.write_text(script.read_text() + "\n[ $name = r1.wav ] || echo later > best.pt")
    for name in ("mended", "best.pt"):
        command.with_name(name).touch()
    callmark.run(data, command, jobs=1, out=tmp_path)
    assert marks(tmp_path) == {"unverified"}


def test_a_file_that_only_the_first_run_writes_marks_no_row(tmp_path, data):
    more = 'cache = Path(__file__).with_name("features.pkl")\ncache.exists() or cache.write_text("1")'
    system = seeded_system(tmp_path / "code", more)
    for pause in (0.0, 0.001):
        callmark.run(data, system, settings={"pause": pause}, jobs=1, out=tmp_path)
    assert marks(tmp_path) == {"current"}


def test_a_variable_that_is_read_from_a_copy_of_the_environment_counts(tmp_path, monkeypatch, data):
    system = seeded_system(tmp_path / "code", 'return [(2.1, float(os.environ.copy().get("END", 2.5)))]')
    assert ends(callmark.run(data, system, jobs=1, out=tmp_path).runs[0]) == [2.5, 2.5]
    monkeypatch.setenv("END", "2.6")
    assert ends(callmark.run(data, system, jobs=1, out=tmp_path, reuse=True).runs[0]) == [2.6, 2.6]


@pytest.mark.parametrize("name", ["end.txt", "end.csv", "end"])
def test_a_run_does_not_resume_after_a_change_to_text_that_only_compiled_code_reads(tmp_path, data, name):
    reading = (
        "import ctypes\nlibc = ctypes.CDLL(None)\ntext = ctypes.create_string_buffer(8)\n"
        f"libc.read(libc.open(bytes(Path(__file__).with_name({name!r})), 0), text, 7)\n"
    )
    system = seeded_system(tmp_path / "code", f"{reading}{FAILS_ONCE}return [(2.1, float(text.value))]")
    system.with_name(name).write_text("2.5")
    assert callmark.run(data, system, jobs=1, out=tmp_path).failed
    system.with_name("mended").touch()
    system.with_name(name).write_text("2.6")
    assert ends(callmark.run(data, system, jobs=1, out=tmp_path).runs[0]) == [2.6, 2.6]


@pytest.mark.parametrize(("name", "as_written"), [("end.txt", "end.txt"), ("end", "end"), ("a.csv", "?.c*")])
def test_a_command_does_not_resume_after_a_change_to_its_text_file(tmp_path, data, command, name, as_written):
    script = command.with_name("go.sh")
    script.write_text(script.read_text().replace(f'"{tmp_path / "end.cfg"}"', as_written))
    command.with_name(name).write_text("2.5")
    assert callmark.run(data, command, jobs=1, out=tmp_path).failed
    command.with_name("mended").touch()
    command.with_name(name).write_text("2.6")
    assert ends(callmark.run(data, command, jobs=1, out=tmp_path).runs[0]) == [2.6, 2.6]


def test_a_commands_earlier_row_is_unverified_after_a_change_to_its_text_file(tmp_path, data, command):
    script = command.with_name("go.sh")
    script.write_text(script.read_text().replace(f'"{tmp_path / "end.cfg"}"', "end.txt"))
    command.with_name("mended").touch()
    for level, end in ((1, "2.5"), (2, "2.6")):
        command.with_name("end.txt").write_text(end)
        callmark.run(data, command, settings={"level": level}, jobs=1, out=tmp_path)
    assert marks(tmp_path) == {"unverified", "current"}


def test_a_command_resumes_beside_the_file_that_took_callmarks_output(tmp_path, data, command):
    command.with_name("printed.txt").touch()
    assert callmark.run(data, command, jobs=1, out=tmp_path).failed
    command.with_name("printed.txt").write_text("theirs failed on r1")
    visits(command)
    command.with_name("mended").touch()
    callmark.run(data, command, jobs=1, out=tmp_path)
    assert visits(command) == ["r1.wav"]
