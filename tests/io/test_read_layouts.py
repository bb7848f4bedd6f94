import numpy as np
import pandas as pd
import pytest

from raman_dl import RamanError, read

AXIS = 400.5 + 2 * np.arange(30)
VALUES = np.random.default_rng(0).integers(100, 900, (20, 30)) + 0.5
NAMES = [f"s{k}" for k in range(20)]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


def assert_whole(spectra, rows=slice(None)):
    np.testing.assert_allclose(spectra.wavenumber, AXIS)
    np.testing.assert_array_equal(spectra.intensity, VALUES[rows])


def long_table():
    return pd.DataFrame(
        {"sample": np.repeat(NAMES, 30), "shift": np.tile(AXIS, 20), "counts": VALUES.ravel()}
    )


@pytest.mark.parametrize(
    "write",
    [
        lambda path: np.savetxt(path, np.vstack([AXIS, VALUES])),
        lambda path: np.savetxt(path, np.vstack([AXIS, VALUES]).T),
        lambda path: pd.DataFrame(np.vstack([AXIS, VALUES]).T).to_csv(path, index=False),
        lambda path: pd.DataFrame(VALUES, columns=AXIS).to_csv(path),
        lambda path: pd.DataFrame(VALUES, NAMES, AXIS).to_csv(path, index_label=False, sep=" "),
        lambda path: pd.DataFrame(VALUES, NAMES, AXIS).to_csv(path, index_label="wavenumber"),
        lambda path: pd.DataFrame(VALUES, NAMES, AXIS).add_prefix("X").to_csv(path),
        lambda path: pd.DataFrame(VALUES, NAMES, AXIS).add_suffix(" cm-1").to_csv(path),
        lambda path: (
            pd.DataFrame(VALUES, columns=AXIS).assign(label=1, age=VALUES[:, 0]).to_csv(path)
        ),
        lambda path: pd.DataFrame(VALUES.T, AXIS).to_csv(path),
        lambda path: pd.DataFrame(VALUES.T, AXIS, NAMES).to_csv(path),
        lambda path: pd.DataFrame(VALUES.T, AXIS, range(101, 121)).to_csv(path, index_label="cm-1"),
        lambda path: np.savetxt(path, np.hstack([np.c_[AXIS, row] for row in VALUES])),
        lambda path: np.savetxt(path, np.vstack([np.c_[AXIS, row] for row in VALUES])),
        lambda path: long_table().to_csv(path),
        lambda path: long_table().to_csv(path, index=False, header=False),
        lambda path: long_table().assign(sample="one", pixel=[*range(30)] * 20).to_csv(path),
    ],
)
def test_layouts_are_recognised(path, write):
    write(path)
    assert_whole(read(path))


def test_a_shuffled_long_table_is_put_together(path):
    long_table().sample(frac=1, random_state=0).to_csv(path, index=False)
    spectra = read(path)
    assert_whole(spectra, [NAMES.index(name) for name in spectra.meta["sample"]])


def test_a_long_table_that_is_cut_short_is_refused(path):
    long_table()[:-7].to_csv(path, index=False)
    with pytest.raises(RamanError, match="cut short"):
        read(path)


def test_a_table_that_reads_both_ways_needs_the_layout(path):
    times = 5.5 * np.arange(1, 21)
    pd.DataFrame(VALUES, times, AXIS).to_csv(path)
    with pytest.raises(RamanError, match="--layout rows"):
        read(path)
    assert_whole(read(path, layout="rows"))
    np.testing.assert_array_equal(read(path, layout="columns").wavenumber, times)


@pytest.mark.parametrize(
    "write",
    [
        lambda path: np.savetxt(path, VALUES),
        lambda path: np.savetxt(path, VALUES.T, delimiter=","),
        lambda path: np.savetxt(path, VALUES.ravel()),
        lambda path: pd.DataFrame(VALUES).to_csv(path),
        lambda path: pd.DataFrame(VALUES.T).to_csv(path, index=False),
        lambda path: pd.DataFrame(VALUES.T, columns=NAMES).to_csv(path, index=False),
        lambda path: pd.DataFrame(VALUES).add_prefix("f").assign(label="a", age=3).to_csv(path),
        lambda path: pd.DataFrame(VALUES, NAMES).to_csv(path, header=False),
    ],
)
@pytest.mark.parametrize("axis_text", ["{column}", "wavenumber\n{column}", "{row}"])
def test_the_axis_may_have_a_file_of_its_own(tmp_path, path, write, axis_text):
    cells = [str(point) for point in AXIS]
    (axis := tmp_path / "axis.txt").write_text(
        axis_text.format(column="\n".join(cells), row=",".join(cells))
    )
    write(path)
    assert_whole(read(tmp_path, axis=axis))
    with pytest.raises(RamanError, match="--axis"):
        read(path)


def test_ids_stay_text_and_measurements_become_numbers(path):
    meta = {"Group": ["007", "7", "1e3"], "slide": ["1.1", "1.10", "2"], "age": ["50", "", "61"]}
    pd.DataFrame(meta).join(pd.DataFrame(VALUES[:3], columns=AXIS)).to_csv(path, index=False)
    found = read(path).meta
    assert (list(found["group"]), list(found["slide"])) == (meta["Group"], meta["slide"])
    np.testing.assert_array_equal(found["age"], [50, np.nan, 61])


def test_a_few_gaps_are_interpolated_and_counted_and_more_are_refused(path):
    table = pd.DataFrame(VALUES, NAMES, AXIS)
    table.iloc[3, 10] = table.iloc[4, 20] = np.nan
    table.to_csv(path)
    spectra = read(path)
    assert spectra.intensity[3, 10] == VALUES[3, [9, 11]].mean()
    assert spectra.notes == ("Empty cells interpolated: 2, in table.csv.",)
    for gaps in (slice(5, 15), slice(None)):
        table.iloc[3, gaps] = np.nan
        table.to_csv(path)
        with pytest.raises(RamanError, match=r"'s3' has \d+ empty"):
            read(path)


def test_a_gap_at_an_end_is_not_extrapolated(path):
    table = pd.DataFrame(VALUES, NAMES, AXIS)
    table.iloc[3, -1] = np.nan
    table.to_csv(path)
    np.testing.assert_array_equal(read(path).wavenumber, AXIS[:-1])


def test_a_spoilt_heading_does_not_turn_intensities_into_metadata(path):
    pd.DataFrame(VALUES, NAMES, [*AXIS[:5], "#REF!", *AXIS[6:]]).to_csv(path)
    with pytest.raises(RamanError, match="Column 7"):
        read(path)


@pytest.mark.parametrize(
    ("header", "laser"),
    [
        ("Wavelength (nm)\tCounts", 785),
        ("", 785),
        ("#Laser (nm)=\t785\n#AxisUnit[1]=nm", None),
        ("Excitation Wavelength [nm]: 785\nXAxisUnit = nm\n[Data]", None),
        ("XAxis mode: Wavelengths\n>>>>>Begin Spectral Data<<<<<", 785),
    ],
)
def test_an_axis_in_nm_becomes_raman_shift(path, header, laser):
    table = np.c_[1e7 / (1e7 / 785 - AXIS), VALUES[0]]
    np.savetxt(path, table, delimiter="\t", header=header, comments="")
    spectra = read(path, laser=laser)
    assert_whole(spectra, [0])
    assert " nm, 30 points" in spectra.meta["native_axis"][0]
    if header and laser:
        with pytest.raises(RamanError, match="--laser"):
            read(path)


def test_the_laser_leaves_a_raman_shift_alone(path):
    np.savetxt(path, np.c_[AXIS, VALUES[0]])
    assert_whole(read(path, laser=785), [0])


def test_an_axis_in_pixels_is_refused(path):
    np.savetxt(path, np.c_[range(30), VALUES[0]], header="Pixel Intensity", comments="")
    with pytest.raises(RamanError, match="pixels"):
        read(path)


def test_a_labspec_series_is_read_by_rows(path):
    table = pd.DataFrame(VALUES, 5.5 * np.arange(20), AXIS).to_csv(sep="\t")
    path.write_text("#AxisType[2]=Time\n" + table)
    assert_whole(read(path))


def test_a_wire_map_has_its_positions(path):
    rows = [[k % 5, k // 5, x, y] for k in range(20) for x, y in zip(AXIS, VALUES[k], strict=True)]
    np.savetxt(path, rows, "%g", "\t", header="#X\t\t#Y\t\t#Wave\t\t#Intensity", comments="")
    spectra = read(path)
    assert_whole(spectra)
    assert spectra.meta.loc[7, ["x", "y"]].tolist() == [2, 1]


def test_worksheets(tmp_path):
    path, table = tmp_path / "book.xlsx", pd.DataFrame(VALUES, NAMES, AXIS)
    for titles in (["normal"], ["normal", "tumour"]):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"Notes": ["measured on Monday"]}).to_excel(
                book, sheet_name="about", index=False
            )
            for title in titles:
                table.to_excel(book, sheet_name=title, startrow=2, startcol=1)
        assert_whole(read(path, worksheet=None if len(titles) == 1 else "tumour"))
    with pytest.raises(RamanError, match="--worksheet"):
        read(path)
    both = read(path, worksheet="*", label="worksheet")
    assert list(both.meta["label"]) == ["normal"] * 20 + ["tumour"] * 20


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shift,counts\n400,5,12,25\n402,5,13,75\n404,5,11,5\n", "semicolons"),
        ("".join(f"{k},1\n" for k in range(20)) + "1,2,3,4,5,6\n" * 40, "different widths"),
        ("id,400,402,404,406\na,1,5,3,4\nb,1,5,3,4\nc,1,5", "cut short"),
        ("shift,a,b\n400,1,\n402,3,\n404,2,\n", "'b' is empty"),
    ],
)
def test_tables_that_would_be_misread_are_refused(path, text, message):
    path.write_text(text)
    with pytest.raises(RamanError, match=message):
        read(path)


def test_a_closing_mean_is_no_spectrum(path):
    pd.DataFrame([*VALUES, VALUES.mean(axis=0)], [*NAMES, "Mean"], AXIS).to_csv(path)
    assert_whole(read(path))


def test_one_point_of_a_wire_map_without_a_header(path):
    np.savetxt(path, [[1.5, 2.5, x, y] for x, y in zip(AXIS, VALUES[0], strict=True)])
    assert_whole(read(path), [0])


def test_a_class_called_average_is_kept(path):
    pd.DataFrame(VALUES, ["good"] * 18 + ["average"] * 2, AXIS).to_csv(path, index_label="label")
    assert_whole(read(path))
