"""A folder's files, cut into pieces small enough to send."""

from pathlib import Path

Parcel = dict[str, bytes]
_SIZE = 8 << 20


def count(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.iterdir()) // _SIZE + 1


def pack(folder: Path, number: int) -> Parcel:
    """One stretch of the files, laid end to end."""
    parcel, start = {}, number * _SIZE
    for file in sorted(folder.iterdir()):
        size = file.stat().st_size
        if -_SIZE < start <= size:
            with file.open("rb") as stream:
                stream.seek(max(start, 0))
                parcel[file.name] = stream.read(_SIZE + min(start, 0))
        start -= size
    return parcel


def unpack(folder: Path, parcel: Parcel) -> None:
    """Parcels must arrive in order."""
    for name, content in parcel.items():
        with (folder / name).open("ab") as stream:
            stream.write(content)
