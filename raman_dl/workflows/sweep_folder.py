"""A sweep's folder: a numbered run for each job, the list of jobs, and each failure's cause."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from raman_dl.errors import RamanError
from raman_dl.io.atomic import PARTIAL_PREFIX, read_json, write_json

JOBS = "sweep.json"


def read_jobs(folder: Path) -> list[dict[str, str]]:
    """For each job, the value of each swept option."""
    return read_json(folder / JOBS)["jobs"]


def claim(folder: Path, jobs: Sequence[dict[str, str]]) -> None:
    write_json(folder / JOBS, {"jobs": list(jobs)})


def require_claimable(folder: Path, jobs: Sequence[dict[str, str]], resume: bool) -> None:
    """Refuse a folder that holds anything but this same sweep, to be resumed."""
    started = (folder / JOBS).is_file()
    if started and resume and read_jobs(folder) != list(jobs):
        raise RamanError(
            f"Cannot resume {folder}: it was a sweep over other jobs, which its {JOBS} lists. "
            "Restore the options and their order, or choose another output_dir."
        )
    occupied = any(not path.name.startswith(PARTIAL_PREFIX) for path in folder.glob("*"))
    if folder.is_file() or (occupied and not (started and resume)):
        remedy = ", or add resume=true to continue that sweep" if started else ""
        raise RamanError(f"{folder} exists and is not empty. Choose another output_dir{remedy}.")


def abandon_if_refused(folder: Path) -> None:
    """Where every job refused its input, leave the folder free for the corrected command."""
    jobs = [folder / str(number) for number in range(len(read_jobs(folder)))]
    if any(any(job.glob("*")) or not error_file(job).exists() for job in jobs):
        return
    causes = [error_file(job).read_text(encoding="utf-8").splitlines() for job in jobs]
    if all(len(lines) == 1 for lines in causes):
        for file in (folder / JOBS, folder / "multirun.yaml", *map(error_file, jobs)):
            file.unlink(missing_ok=True)
        for made in (*jobs, folder / ".submitit"):
            shutil.rmtree(made, ignore_errors=True)
        raise RamanError(f"No job could be run. The first: {causes[0][0]}")


def error_file(job: Path) -> Path:
    """Beside the job's folder. Its first line is the cause, and any others are a traceback."""
    return job.with_name(f"{job.name}.error.txt")


def describe(options: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in options.items())
