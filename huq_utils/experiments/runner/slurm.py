"""The grid as one Slurm job array, through submitit."""

import getpass
import shutil
import subprocess
import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from huq_utils.experiments.profiles import Run
from huq_utils.experiments.runner.run import RunReport, attempt
from huq_utils.models.extras import needing

POLL_SECONDS = 10
# A shared file system may show a job's result some time after the job has left the queue.
GRACE_SECONDS = 60


def run_on_slurm(
    runs: Sequence[Run],
    directory: Path,
    sbatch: Mapping[str, str],
    *,
    jobs: int | None,
    device: str,
    overwrite: bool,
) -> Iterator[RunReport]:
    """Submit a job for each run, and yield the outcomes as the jobs end.

    ``sbatch`` holds options by their long names. Each job gets one GPU unless ``device`` is
    ``"cpu"``. Raises ``RuntimeError`` if Slurm is absent or refuses the jobs.
    """
    parameters = job_parameters(sbatch, gpu=device != "cpu")
    if not (shutil.which("sbatch") and shutil.which("srun")):
        raise RuntimeError("sbatch and srun are not on the PATH; use --slurm on a login node")
    with needing("slurm", "Sending runs to Slurm"):
        import submitit
    directory = directory.resolve()
    executor = submitit.SlurmExecutor(directory / "slurm")
    executor.update_parameters(array_parallelism=jobs or len(runs), **parameters)
    # A job that holds a GPU and cannot use it should fail, and not crawl along on a CPU.
    options = {"device": "cuda" if device == "auto" else device, "overwrite": overwrite}
    work = partial(attempt, directory=directory, options=options | {"progress": False})
    try:
        submitted = executor.map_array(work, runs)
    except submitit.core.utils.FailedJobError as error:
        raise RuntimeError(f"Slurm refused the jobs: {str(error).strip()}") from error
    for run, job in zip(runs, submitted, strict=True):
        yield RunReport(run, "queued", f"job {job.job_id}")
    yield from _wait(dict(zip(runs, submitted, strict=True)))


def job_parameters(sbatch: Mapping[str, str], *, gpu: bool) -> dict[str, Any]:
    """submitit's parameters: our defaults, less any that would clash with the user's options."""
    options = {name.lstrip("-").replace("_", "-"): value for name, value in sbatch.items()}
    minutes = options.pop("time", "480")
    if not minutes.isdecimal() or int(minutes) < 2:
        raise ValueError(f"the sbatch option time must be 2 or more whole minutes, got {minutes!r}")
    defaults = {"job-name": "huq"}
    for name, value, rivals in [
        ("cpus-per-task", "4", ("cpus",)),
        ("mem", "24G", ("mem",)),
        *([("gpus-per-node", "1", ("gpus", "gres"))] if gpu else []),
    ]:
        if not any(option.startswith(rivals) for option in options):
            defaults[name] = value
    flags = {name.replace("-", "_"): value for name, value in (defaults | options).items()}
    # From 22.05 to 23.11, srun does not take this from the job, and would give the run one core.
    srun = [f"--cpus-per-task={flags['cpus_per_task']}"] if "cpus_per_task" in flags else []
    return {
        "time": int(minutes),
        "stderr_to_stdout": True,
        "additional_parameters": flags,
        "srun_args": srun,
    }


def _wait(jobs: dict[Run, Any]) -> Iterator[RunReport]:
    """submitit asks sacct, and without accounting would wait for a killed job for ever."""
    last_seen = dict.fromkeys(jobs, time.monotonic())
    while jobs:
        time.sleep(POLL_SECONDS)
        queued = _queued_jobs()
        for run, job in list(jobs.items()):
            if queued is None or job.job_id in queued:
                last_seen[run] = time.monotonic()
            answered = job.paths.result_pickle.exists()
            if answered or time.monotonic() - last_seen[run] > GRACE_SECONDS:
                del jobs[run]
                if answered and job.exception() is None:
                    yield job.result()
                else:
                    yield RunReport(run, "failed", f"job {job.job_id} died; see {job.paths.stdout}")


def _queued_jobs() -> set[str] | None:
    """The user's waiting and running jobs, or None while Slurm does not answer."""
    command = ["squeue", "--all", "--array", "--noheader", "--format=%i", "-u", getpass.getuser()]
    answer = subprocess.run(command, capture_output=True, text=True)
    return None if answer.returncode else set(answer.stdout.split())
