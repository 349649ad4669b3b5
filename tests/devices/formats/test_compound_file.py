"""`CompoundFile` relies on two private methods of olefile. These tests fail if a new version changes them."""

import inspect

import olefile

from oakgall.devices.formats.office.compound_file import CompoundFile
from tests.samples import mails


def test_olefile_still_calls_the_check_that_is_switched_off():
    assert inspect.signature(olefile.OleFileIO._check_duplicate_stream).parameters.keys() == (
        inspect.signature(CompoundFile._check_duplicate_stream).parameters.keys()
    )
    assert "._check_duplicate_stream(" in inspect.getsource(olefile.olefile.OleDirectoryEntry)


def test_a_stream_that_is_read_by_its_entry_equals_the_one_that_olefile_finds_by_name():
    with CompoundFile(mails.msg({mails.SUBJECT: "Short", mails.BODY: "Long " * 2000})) as file:
        streams = [path[0] for path in file.listdir() if len(path) == 1]
        assert max(map(file.get_size, streams)) > file.minisectorcutoff
        assert [file.read_stream(name) for name in streams] == [file.openstream(name).read() for name in streams]
