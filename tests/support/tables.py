"""Small reference and prediction files."""

from click.testing import CliRunner

from callmark.cli import main

SHOTS = [(1, 2), (3, 4), (5, 6), (7, 8), (9, 10)]
TARGETS = [(20, 30), (40, 50), (60, 70)]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def labels_csv(calls=(*SHOTS, *TARGETS), unknown=()):
    rows = [(*span, "POS") for span in calls] + [(*span, "UNK") for span in unknown]
    return "Audiofilename,Starttime,Endtime,Q\n" + "".join(f"x.wav,{a},{b},{mark}\n" for a, b, mark in rows)


def predictions_csv(**spans_by_name):
    rows = [f"{name}.wav,{a},{b}\n" for name, spans in spans_by_name.items() for a, b in spans]
    return "Audiofilename,Starttime,Endtime\n" + "".join(rows)


def rfcx_tables(folder, recordings=10):
    """Each recording has one of two species confirmed and the other rejected; its audio file is empty."""
    header = "recording_id,species_id,songtype_id,t_min,f_min,t_max,f_max\n"
    names = [f"0{index}e1" for index in range(recordings)]
    species = ["2", "10"]
    for file, shift in (("train_tp.csv", 0), ("train_fp.csv", 1)):
        rows = [
            f"{name},{species[(i + shift) % 2]},1,{3 - shift},100,{4 - shift}.5,900\n"
            for i, name in enumerate(names)
        ]
        write(folder / file, header + "".join(rows))
    truth = [f"{name},{1 - index % 2},{index % 2}\n" for index, name in enumerate(names)]
    write(folder / "recording_truth.csv", "recording_id,s2,s10\n" + "".join(truth))
    for name in names:
        write(folder / "train" / f"{name}.flac", b"")
    return folder


def callmark(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
