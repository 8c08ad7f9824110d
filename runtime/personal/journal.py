"""Undoing a killed write in memory, for a file that SQLite may not repair.

It follows "The Rollback Journal" in SQLite's description of its file format. A copy in a temporary folder would let
SQLite do this, but a device whose disk has turned read-only may have no such folder.
"""

import struct

_MAGIC = bytes.fromhex("d9d505f920a163d7")
_HEADER = struct.Struct(">8s5I")  # magic, records, checksum nonce, the database's pages before, sector size, page size
_CHECKSUM_STRIDE = 200


def rolled_back(database: bytes, journal: bytes) -> bytes:
    """The database as it was before the transaction that left the journal."""
    if len(journal) < _HEADER.size or not journal.startswith(_MAGIC):
        return database
    _, _, _, pages, sector_size, page_size = _HEADER.unpack_from(journal)
    restored, start = bytearray(database[: pages * page_size]), 0
    restored += bytes(min(pages * page_size - len(restored), len(journal)))  # pages that a VACUUM had cut off
    while sector_size and journal.startswith(_MAGIC, start) and start + _HEADER.size <= len(journal):
        _, records, nonce, *_ = _HEADER.unpack_from(journal, start)
        start += sector_size
        for _ in range(records):
            record = journal[start : (start := start + page_size + 8)]  # between its number and its checksum
            number, page, summed = int.from_bytes(record[:4]), record[4:-4], int.from_bytes(record[-4:])
            expected = (nonce + sum(page[page_size - _CHECKSUM_STRIDE : 0 : -_CHECKSUM_STRIDE])) % 2**32
            if len(page) != page_size or not number or summed != expected:
                return bytes(restored)  # the journal was cut short here, before these pages were changed
            if number <= pages:
                restored[(number - 1) * page_size : number * page_size] = page
        start += -start % sector_size
    return bytes(restored)
