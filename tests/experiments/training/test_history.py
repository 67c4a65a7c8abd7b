import struct

from etils import epath
from tensorboardX.proto import event_pb2

from experiments.training import workdir as files
from experiments.training.history import Board, History, read_history


def test_it_goes_on_after_the_lines_that_a_checkpoint_counted(tmp_path):
    workdir = epath.Path(tmp_path)
    (workdir / "metrics.jsonl").write_text('{"step": 1}\n{"step": 2}\n{"ste')
    assert read_history(workdir) == [{"step": 1}, {"step": 2}]
    History(workdir, kept=1).write(2, {"loss": float("nan"), "phase": "a"})
    assert read_history(workdir) == [{"step": 1}, {"step": 2, "loss": None, "phase": "a"}]


def test_in_a_bucket_it_neither_appends_nor_renames(tmp_path, monkeypatch):
    workdir = epath.Path(tmp_path)
    modes, real_open = set(), type(workdir).open

    def record(path, mode="r", **options):
        modes.add((path.name, mode))
        return real_open(path, mode, **options)

    monkeypatch.setattr(files, "is_remote", lambda path: True)
    monkeypatch.setattr(type(workdir), "open", record)
    for step in (1, 2):
        history = History(workdir, kept=step - 1)
        history.write(step, {})
        history.flush()
    assert read_history(workdir) == [{"step": 1}, {"step": 2}]
    assert modes == {("metrics.jsonl", "r"), ("metrics.jsonl", "w")}


def test_tensorboard_gets_a_restart_mark_and_the_finite_numbers(tmp_path):
    board = Board(epath.Path(tmp_path), step=4)
    board.write(6, {"loss": 1.5, "phase": "a", "norm": float("inf")})
    board.close()
    (path,) = tmp_path.glob("tensorboard/events.out.tfevents.*")
    data, events = path.read_bytes(), []
    while data:  # a length, its checksum, the event, its checksum
        (length,) = struct.unpack("Q", data[:8])
        events.append(event_pb2.Event.FromString(data[12 : 12 + length]))
        data = data[16 + length :]
    _, restart, line = events
    assert (restart.step, restart.session_log.status) == (5, event_pb2.SessionLog.START)
    assert [(line.step, v.tag, v.simple_value) for v in line.summary.value] == [(6, "loss", 1.5)]
