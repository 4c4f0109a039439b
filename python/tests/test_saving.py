import contextlib
import copy
import hashlib
import json
import os
import pickle
import signal
import stat
import struct
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import packmin
import programs
from kinds import host

DATA = Path(__file__).with_name("data")


def sample():
    table = packmin.Table((2, 2), np.float32, "max", 2, nan="propagate")
    table.add([0, 0, 0, 3, 2], np.array([1.5, -2, 7, np.nan, np.inf], np.float32), first_row=10)
    return table


def assert_same(table, expected):
    assert_array_equal(host(table.words), host(expected.words), strict=True)
    assert [str(getattr(table, name)) for name in ("shape", "dtype", "op", "n", "next_row")] == [
        str(getattr(expected, name)) for name in ("shape", "dtype", "op", "n", "next_row")
    ]


@pytest.mark.parametrize(
    ("shape", "dtype", "op", "n", "first_row"),
    [
        (5, "f4", "min", None, 0),
        ((2, 3), "f2", "max", 3, 2**40),
        (5, "M8[ms]", "first", 1, 0),
        (5, "bool", "max", None, 0),
        (5, None, "last", 2, 0),
        ((), "u8", "min", None, 0),
        (0, "bfloat16", "min", None, 0),
    ],
)
def test_a_table_survives_files_pickles_and_devices(tmp_path, device, shape, dtype, op, n, first_row):
    table = packmin.Table(shape, dtype, op, n)
    if dtype != "bfloat16":
        values = dtype and np.array([3, 1, 2]).astype(dtype)
        table.add([0, 4, 0], values, first_row=first_row, out_of_range="skip")
    table.save(tmp_path / "a")
    loaded = packmin.Table.load(tmp_path / "a", device)
    loaded.save(str(tmp_path / "b"))
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    for restored in (loaded, pickle.loads(pickle.dumps(loaded)), copy.deepcopy(loaded)):
        assert restored.device.startswith(device)
        assert_same(restored, table)


@pytest.mark.gpu
def test_a_gpu_tables_pickle_opens_where_there_is_no_gpu():
    source = "import pickle, sys; t = pickle.loads(bytes.fromhex(sys.argv[1])); print(t.device, t.result()[1].tolist())"
    printed = programs.python(source, pickle.dumps(sample().to("cuda")).hex(), CUDA_VISIBLE_DEVICES="")
    assert printed == f"cpu {sample().result()[1].tolist()}\n"


def test_version_1_still_opens_and_goes_on():
    for table in (packmin.Table.load(DATA / "version-1.pkm"), pickle.loads((DATA / "version-1.pickle").read_bytes())):
        table.merge(sample())
        table.add([1], np.array([4], np.float32))
        values, rows = table.result(fill=0)
        assert_array_equal(values.ravel(), [7, 1.5, 4, 0, np.inf, 0, np.nan, 0])
        assert rows.ravel().tolist() == [12, 10, 15, -1, 14, -1, 13, -1]
    assert_same(packmin.Table.load(DATA / "version-1.pkm"), sample())


@pytest.mark.parametrize("version", [1, 2])
def test_every_truncation_and_every_altered_byte_is_refused_by_name(tmp_path, version):
    whole, path = (DATA / f"version-{version}.pkm").read_bytes(), tmp_path / "table.pkm"
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(ValueError, match=r"table\.pkm is truncated"):
            packmin.Table.load(path)
        for bit in (1, 0x20, 0x80):
            path.write_bytes(whole[:at] + bytes([whole[at] ^ bit]) + whole[at + 1 :])
            with pytest.raises(ValueError, match=r"table\.pkm (is .*damaged|is not a saved|has format version)"):
                packmin.Table.load(path)
    path.write_bytes(whole + b"\0")
    with pytest.raises(ValueError, match="is damaged"):
        packmin.Table.load(path)


def written_by_hand(version=1, words=b"\xff" * 8, **changes):
    fields = {"shape": [1], "dtype": "float32", "op": "min", "nan": "skip", "n": None, "wide": False, "next_row": 3}
    text = json.dumps(fields | changes).encode().ljust(256)
    body = b"\x89PACKMIN" + struct.pack("<II", version, len(text)) + text + words
    return body + hashlib.sha256(body).digest()


def test_a_file_written_from_the_documented_format_opens(tmp_path):
    (tmp_path / "a").write_bytes(written_by_hand(words=struct.pack("<II", 2, 0xBF800000)))
    assert [part.tolist() for part in packmin.Table.load(tmp_path / "a").result()] == [[1.0], [2]]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (lambda: written_by_hand(version=3), "format version 3, newer than this release's 2"),
        (lambda: written_by_hand(shape=[2**28]), "truncated"),
        (lambda: written_by_hand(dtype="object"), "damaged.*dtype object"),
        (lambda: written_by_hand(shape=[2**22], words=bytes(2**25))[:-33] + bytes(range(1, 34)), "checksum"),
    ],
)
def test_a_bad_file_is_refused_before_any_large_allocation(tmp_path, contents, message):
    (tmp_path / "a").write_bytes(contents())
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=message):
            packmin.Table.load(tmp_path / "a")
        assert tracemalloc.get_traced_memory()[1] < 2**22
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "changes",
    [
        {"dtype": {"names": ["a"], "formats": ["f4"], "itemsize": 2**70}},
        {"dtype": {"names": ["a"], "formats": ["f4"], "offsets": [2**70]}},
        *({"dtype": dtype} for dtype in (f"V{2**70}", f"({2**70},)f4", "f4,(", "", 4, ["f4"], "float32\0", "U1")),
        *({"dtype": f"datetime64[{unit}]", "words": bytes(16)} for unit in ("s/0", "0s", f"{2**70}s", "eons")),
        *({"shape": shape} for shape in ([2**70], [-1], [1.0], [[1]], [1] * 100, "1", {}, None)),
        {"shape": [0, 2**62, 2**62], "words": b""},
        *({"n": n} for n in (0, 2**70, 1.0, "1")),
        *({"next_row": row} for row in (-1, 2**70, float("inf"), None)),
        *({key: value} for key in ("op", "nan", "wide") for value in ("", [], None, 2**70)),
        {"dtype": None},
        {"surplus": 1},
    ],
    ids=lambda changes: str(changes)[:60],
)
def test_an_absurd_description_is_damage_even_if_its_checksum_matches(tmp_path, changes):
    contents = written_by_hand(**changes)
    (tmp_path / "a.pkm").write_bytes(contents)
    with pytest.raises(ValueError, match=r"a\.pkm is damaged: its description is not valid"):
        packmin.Table.load(tmp_path / "a.pkm")
    with pytest.raises(ValueError, match="the pickled table is damaged: its description is not valid"):
        packmin.Table.__new__(packmin.Table).__setstate__({"saved": contents, "on_gpu": False})


@pytest.mark.parametrize(("handler", "status"), [("SIG_DFL", -signal.SIGXFSZ), ("SIG_IGN", 1)], ids=["killed", "full"])
def test_a_save_that_ends_part_way_leaves_the_old_file_whole(tmp_path, handler, status):
    """At the limit on a file's size, the kernel kills the writer, or fails the write if the signal is ignored."""
    path = tmp_path / "table.pkm"
    sample().save(path)
    source = f"""
import resource, signal, sys, packmin
signal.signal(signal.SIGXFSZ, signal.{handler})
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
packmin.Table(100_000, float).save(sys.argv[1])
"""
    done = subprocess.run([sys.executable, "-c", source, path], env=programs.environment(), capture_output=True)
    assert done.returncode == status
    assert [draft.stat().st_size for draft in tmp_path.glob(".*")] == ([100_000] if status < 0 else [])
    assert_same(packmin.Table.load(path), sample())


def test_saving_again_keeps_a_files_permissions_and_links(tmp_path):
    packmin.Table(1, float).save(tmp_path / "real")
    (tmp_path / "real").chmod(0o600)
    (tmp_path / "link").symlink_to("real")
    sample().save(tmp_path / "link")
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o600
    assert_same(packmin.Table.load(tmp_path / "real"), sample())


@pytest.mark.parametrize(
    ("make", "message"), [(os.mkfifo, "Not a regular file"), (os.mkdir, "Is a directory")], ids=["FIFO", "folder"]
)
@pytest.mark.parametrize("name", ["real", "link"])
def test_only_a_regular_file_is_replaced(tmp_path, make, message, name):
    make(tmp_path / "real")
    (tmp_path / "link").symlink_to("real")
    before = (tmp_path / "real").stat()
    with pytest.raises(OSError, match=f"{message}.*{name}"):
        sample().save(tmp_path / name)
    assert (tmp_path / "real").stat() == before
    assert sorted(os.listdir(tmp_path)) == ["link", "real"]


USER, OTHER = 60001, 60002
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make another user's file")


@pytest.fixture
def old_file():
    """In a folder where anyone may rename. Only its owner can reach `tmp_path`."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        path = Path(folder, "table.pkm")
        path.write_bytes(b"old")
        yield path
        assert os.listdir(folder) == [path.name]


@contextlib.contextmanager
def without_root():
    user = os.geteuid()
    os.seteuid(user or USER)
    try:
        yield
    finally:
        os.seteuid(user)


def access_to(path):
    status = path.stat()
    return status.st_uid, status.st_gid, stat.S_IMODE(status.st_mode)


@pytest.mark.parametrize(
    ("owner", "mode", "message"),
    [
        (os.geteuid() or USER, 0o444, "Permission denied"),
        pytest.param(OTHER, 0o644, "Permission denied", marks=needs_root),
        pytest.param(OTHER, 0o666, "would lose its owner", marks=needs_root),
    ],
    ids=["read-only", "another's", "another's, writable"],
)
def test_a_file_that_is_not_the_users_to_replace_stays(old_file, owner, mode, message):
    os.chown(old_file, owner, -1)
    old_file.chmod(mode)
    table, before = sample(), access_to(old_file)
    with without_root(), pytest.raises(PermissionError, match=rf"{message}.*table\.pkm"):
        table.save(old_file)
    assert (old_file.read_bytes(), access_to(old_file)) == (b"old", before)


@needs_root
def test_a_save_by_root_keeps_the_owner_and_group(old_file):
    os.chown(old_file, USER, OTHER)
    old_file.chmod(0o640)
    os.utime(old_file, (0, 0))
    sample().save(old_file)
    assert access_to(old_file) == (USER, OTHER, 0o640)
    assert old_file.stat().st_mtime > 0
    assert_same(packmin.Table.load(old_file), sample())


@needs_root
def test_a_group_that_the_owner_cannot_keep_passes_its_rights_to_no_other(old_file):
    os.chown(old_file, USER, OTHER)
    old_file.chmod(0o664)
    table = sample()
    with without_root():
        table.save(old_file)
    assert access_to(old_file) == (USER, os.getegid(), 0o644)
    assert_same(packmin.Table.load(old_file), table)


@pytest.mark.parametrize(
    "name",
    [
        *(f"_functions.{function}" for function in ("scatter", "points", "lookup")),
        *("_dense.reduce", "_dense.scan", "_ranges.data_range", "_header.include_dir", "_header.header_source"),
    ],
)
def test_a_function_that_release_1_pickled_by_name_is_found(name):
    module, function = name.split(".")
    assert pickle.loads(f"cpackmin.{module}\n{function}\n.".encode()) is getattr(packmin, function)
