"""Reading users' files, the HDF5 store, and table output."""

from raman_dl.io.reader import read
from raman_dl.io.store import write_store as write

__all__ = ["read", "write"]
