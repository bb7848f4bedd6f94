"""Variants of the binary and array formats that the real sample files do not cover."""

import struct

import h5py
import jcamp
import numpy as np
import pytest
import spc_io
from scipy.io import savemat

from raman_dl import RamanError, read

AXIS = 400.0 + 2 * np.arange(24)
VALUES = np.random.default_rng(0).integers(-900, 900, (3, 24)).astype(float)
LABELS = ["a", "bb", "a"]


def jcamp_block(body, points, title="one"):
    return (
        f"##TITLE={title}\n##JCAMP-DX=4.24\n##XUNITS=1/CM\n##FIRSTX=1\n##LASTX={points}\n"
        f"##YFACTOR=0.5\n##NPOINTS={points}\n##XYDATA=(X++(Y..Y))\n{body}\n##END=\n"
    )


@pytest.mark.parametrize(
    "body",
    [
        "1 1 2 3 3 2 1 0 -1 -2 -3",
        "1+1+2+3+3+2+1+0-1-2-3",
        "1ABCCBA@abc",
        "1ABCTBA@abc",
        "1AJJ%jjjjjj",
        "1AJT%jX",
        "1AJT%j $$ a comment\n5BjW\n10c",
        "1AJJCjjjabc",
        "1 1.0E+00 2e+0 3 3\n5 2 1 0 -1 -2 -3",
    ],
)
def test_each_jcamp_compression(tmp_path, body):
    (tmp_path / "a.jdx").write_text(jcamp_block(body, 10))
    assert (2 * read(tmp_path / "a.jdx").intensity[0]).tolist() == [1, 2, 3, 3, 2, 1, 0, -1, -2, -3]


def test_a_failed_jcamp_check_is_an_error(tmp_path):
    (tmp_path / "a.jdx").write_text(jcamp_block("1AJT%j\n5CjW", 10))
    with pytest.raises(RamanError, match="damaged"):
        read(tmp_path / "a.jdx")


def test_linked_jcamp_blocks(tmp_path):
    blocks = jcamp_block("1 2 4", 2, "first") + jcamp_block("1 6 8", 2, "second")
    (tmp_path / "a.dx").write_text(f"##TITLE=both\n##DATA TYPE=LINK\n{blocks}##END=\n")
    spectra = read(tmp_path / "a.dx")
    assert spectra.intensity.tolist() == [[1, 2], [3, 4]]
    assert list(spectra.meta["id"]) == ["first", "second"]


def test_jcamp_pairs_agree_with_the_jcamp_package(tmp_path):
    pairs = "\n".join(f"{x / 2}, {y}" for x, y in zip(AXIS, VALUES[0], strict=True))
    (path := tmp_path / "a.jdx").write_text(
        f"##TITLE=a\n##JCAMP-DX=4.24\n##XFACTOR=2\n##XYPOINTS=(XY..XY)\n{pairs}\n##END=\n"
    )
    spectra, oracle = read(path), jcamp.readfile(path)
    np.testing.assert_array_equal(
        [spectra.wavenumber, *spectra.intensity], [oracle["x"], oracle["y"]]
    )


def test_a_library_entry_with_jcamp_style_comments_is_text(tmp_path):
    pairs = "\n".join(f"{x}, {y}" for x, y in zip(AXIS, VALUES[0], strict=True))
    (tmp_path / "a.txt").write_text(f"##NAMES=Quartz\n##ID=R040031\n{pairs}\n##END=\n\n\n")
    np.testing.assert_array_equal(read(tmp_path / "a.txt").intensity, VALUES[:1])


def test_spc_written_by_spc_io(tmp_path):
    file = spc_io.SPC(xarray=AXIS)
    for z, row in enumerate(VALUES):
        file.add_subfile(yarray=row, z=z)
    (tmp_path / "a.spc").write_bytes(file.to_spc_raw().to_bytes())
    spectra = read(tmp_path / "a.spc")
    np.testing.assert_array_equal(
        np.vstack([spectra.wavenumber, spectra.intensity]), [AXIS, *VALUES]
    )


@pytest.mark.parametrize(("flags", "kind"), [(0, "<i4"), (1, "<i2"), (4, "<i4"), (196, "<i4")])
def test_spc_integers_are_scaled_by_the_right_exponent(tmp_path, flags, kind):
    multi, own_axes = flags & 4, flags & 64
    rows = VALUES if multi else VALUES[:1]
    points = 0 if own_axes else 24
    data = struct.pack("<BBxbIddIB483x", flags, 75, 11, points, AXIS[0], AXIS[-1], len(rows), 13)
    for row in rows:
        data += struct.pack("<xb14xI12x", 12 if multi else 0, 24)
        data += AXIS.astype("<f4").tobytes() if own_axes else b""
        power = 8 * np.dtype(kind).itemsize - (12 if multi else 11)
        data += (row * 2.0**power).astype(kind).tobytes()
    (tmp_path / "a.spc").write_bytes(data)
    np.testing.assert_array_equal(read(tmp_path / "a.spc").intensity, rows)


def test_a_wdf_block_of_size_zero_does_not_hang(tmp_path):
    (tmp_path / "a.wdf").write_bytes(struct.pack("<4sIQ", b"WDF1", 1, 512) + bytes(1000))
    with pytest.raises(RamanError, match=r"a\.wdf.*damaged"):
        read(tmp_path / "a.wdf")


def save(path, **arrays):
    if path.suffix == ".npz":
        np.savez(path, **arrays)
    elif path.suffix == ".mat":
        savemat(
            path,
            {
                "study": {
                    n: a.astype(object) if a.dtype.kind == "U" else a for n, a in arrays.items()
                }
            },
        )
    else:
        with h5py.File(path, "w") as file:
            for name, array in arrays.items():
                file[f"study/{name}"] = array.astype("S") if array.dtype.kind == "U" else array


@pytest.mark.parametrize("suffix", [".npz", ".mat", ".h5"])
class TestArrays:
    @pytest.mark.parametrize("values", [VALUES, VALUES.T])
    def test_arrays_are_found_by_their_shapes(self, tmp_path, suffix, values):
        save(path := tmp_path / f"a{suffix}", w=AXIS[::-1], m=values, labels=np.array(LABELS))
        spectra = read(path)
        np.testing.assert_array_equal(spectra.intensity, VALUES[:, ::-1])
        assert list(spectra.meta["label"]) == LABELS

    def test_two_candidates_need_a_name(self, tmp_path, suffix):
        save(path := tmp_path / f"a{suffix}", w=AXIS, before=VALUES + 1, after=VALUES)
        with pytest.raises(RamanError, match=r"--intensity.*after"):
            read(path)
        np.testing.assert_array_equal(read(path, intensity="after", axis="w").intensity, VALUES)

    def test_a_cube_is_a_map(self, tmp_path, suffix):
        save(path := tmp_path / f"a{suffix}", shift=AXIS, cube=np.stack([VALUES, -VALUES]))
        spectra = read(path)
        np.testing.assert_array_equal(spectra.intensity[5], -VALUES[2])
        assert spectra.meta.loc[5, ["x", "y"]].tolist() == [2, 1]

    def test_a_square_needs_the_layout(self, tmp_path, suffix):
        square = np.tile(VALUES, (8, 1))
        save(path := tmp_path / f"a{suffix}", shift=AXIS, m=square)
        with pytest.raises(RamanError, match="--layout"):
            read(path)
        np.testing.assert_array_equal(read(path, layout="columns").intensity, square.T)


def test_an_array_with_its_axis_in_another(tmp_path):
    np.save(tmp_path / "X.npy", VALUES)
    np.save(tmp_path / "axis.npy", AXIS)
    np.testing.assert_array_equal(read(tmp_path, axis=tmp_path / "axis.npy").intensity, VALUES)


def test_pickled_arrays_are_not_loaded(tmp_path):
    np.savez(tmp_path / "a.npz", shift=AXIS, m=VALUES, label=np.array(LABELS, dtype=object))
    spectra = read(tmp_path / "a.npz")
    assert "label" not in spectra.meta
    assert "astype(str)" in spectra.notes[0]


def test_an_array_past_the_limit_is_refused_unread(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("m", (10**6, 10**5), "f4", chunks=True)
    with pytest.raises(RamanError, match=r"a\.h5.*limit"):
        read(tmp_path / "a.h5")
