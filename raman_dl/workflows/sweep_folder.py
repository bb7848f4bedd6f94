"""A sweep's folder: a numbered run for each job, the list of jobs, and each failure's cause."""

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


def error_file(job: Path) -> Path:
    """Beside the job's folder. Its first line is the cause, and any others are a traceback."""
    return job.with_name(f"{job.name}.error.txt")


def describe(options: dict[str, str]) -> str:
    return " ".join(f"{key}={value}" for key, value in options.items())
