# @title Install huq_utils, unless it is already here
def install_huq_utils(extras: str, repository: str) -> None:
    import importlib.metadata
    import importlib.util
    import subprocess
    import sys
    from pathlib import Path

    def pip_install(*requirements: str) -> None:
        command = [sys.executable, "-m", "pip", "install", "--quiet", *requirements]
        pip = subprocess.run(command, capture_output=True, text=True)
        if pip.returncode:
            raise RuntimeError(f"pip could not install {', '.join(requirements)}:\n{pip.stderr}")
        importlib.invalidate_caches()

    if importlib.util.find_spec("huq_utils"):
        # An earlier chapter may have installed it without what training needs.
        if extras and not all(map(importlib.util.find_spec, ["torch", "transformers"])):
            needs = [line.partition(";") for line in importlib.metadata.requires("huq-utils") or []]
            print("Installing PyTorch and transformers for this chapter. It takes a while.")
            pip_install(*[name for name, _, marker in needs if extras.strip("[]") in marker])
        return
    pattern = "huq_utils-*-py3-none-any.whl"
    if not repository and not any(Path.cwd().glob(pattern)) and "google.colab" in sys.modules:
        print("Upload the package's wheel. It is linked under this chapter's title in the book.")
        importlib.import_module("google.colab.files").upload()
    wheel = max(Path.cwd().glob(pattern), key=lambda path: path.stat().st_mtime, default=None)
    source = wheel.as_uri() if wheel else repository
    if not source:
        raise RuntimeError(
            "huq_utils is not installed. Download the wheel linked under this chapter's title in "
            f"the book, put it in {Path.cwd()} under its own name ({pattern}), "
            "and run this cell again."
        )
    pip_install(f"huq-utils{extras} @ {source}")
