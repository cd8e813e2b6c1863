import os
import pickle
import random
import tempfile

import pytest

from judgebox.blobs import Blob, Capture, Spool

LARGE = random.Random(0).randbytes(600_000)


def from_file(data):
    capture = Capture()
    os.write(capture.fd, data)
    return capture.take(len(data))


def descriptors():
    return len(os.listdir("/proc/self/fd"))


@pytest.mark.parametrize("data", [b"", b"ab", LARGE], ids=len)
@pytest.mark.parametrize("make", [Blob, from_file])
def test_every_view_of_the_bytes(make, data):
    blob = make(data)
    assert blob.read() == b"".join(blob.chunks()) == data
    assert (blob.size, blob.head(3), blob.tail(3)) == (len(data), data[:3], data[-3:])
    assert pickle.loads(pickle.dumps(blob)) == blob


def test_a_spool_holds_many_blobs_in_one_descriptor_until_they_are_dropped():
    before = descriptors()
    spool = Spool()
    blobs = [spool.keep(from_file(LARGE[start:])) for start in range(5)]
    assert [blob.read() for blob in blobs] == [LARGE[start:] for start in range(5)]
    assert descriptors() <= before + 1
    del spool, blobs
    assert descriptors() <= before


def test_a_spool_with_no_disk_keeps_the_blob(monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    blob = Blob(LARGE)
    assert Spool().keep(blob) is blob
