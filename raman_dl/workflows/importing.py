"""The import command: a lab's files become one HDF5 file."""

from pathlib import Path
from typing import Any

from raman_dl.errors import RamanError
from raman_dl.io import read, write
from raman_dl.io.atomic import require_new
from raman_dl.io.files import Inputs, find_files
from raman_dl.io.formats.detect import HDF5
from raman_dl.spectra import Spectra


def import_files(
    inputs: Inputs, output: Path | str, overwrite: bool = False, **options: Any
) -> Spectra:
    """Read ``inputs`` with the options of `raman_dl.read`, and write them to ``output``."""
    output = Path(output)
    if output.suffix.lower() not in HDF5.suffixes or output.is_dir():
        raise RamanError(f"The output is an HDF5 file, so {output} should be a name ending in .h5.")
    require_new(output, overwrite)
    if output.exists() and any(output.samefile(file.path) for file in find_files(inputs)[0]):
        raise RamanError(f"{output} is one of the inputs. Choose another name for the output.")
    spectra = read(inputs, **options)
    write(output, spectra)
    return spectra
