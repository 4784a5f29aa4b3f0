# @title Install huq_utils, unless it is already here
def install_huq_utils(version: str, extra: str, unused: list[str], repository: str) -> None:
    import importlib.metadata
    import subprocess
    import sys
    from pathlib import Path

    from packaging.requirements import Requirement

    def pip_install(*requirements: str) -> None:
        command = [sys.executable, "-m", "pip", "install", "--quiet", *requirements]
        pip = subprocess.run(command, capture_output=True, text=True)
        if pip.returncode:
            raise RuntimeError(f"pip could not install {', '.join(requirements)}:\n{pip.stderr}")
        importlib.invalidate_caches()

    def version_of(name: str) -> str | None:
        try:
            return importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:
            return None

    def install_requirements() -> None:
        missing, kept = [], []
        for need in map(Requirement, importlib.metadata.requires("huq-utils") or []):
            if need.marker and not need.marker.evaluate({"extra": extra}):
                continue
            found = version_of(need.name)
            if found and need.specifier.contains(found, prereleases=True):
                kept.append(f"{need.name}=={found}")  # so that pip chooses what fits it
            elif not (found and need.name in unused):
                missing.append(f"{need.name}{need.specifier}")
        if missing:
            print(f"Installing {', '.join(missing)}. It may take a while.")
            pip_install(*missing, *kept)

    if (installed := version_of("huq-utils")) == version:
        install_requirements()  # An earlier chapter may have needed less.
        return
    needed = f"This notebook needs huq_utils {version}, and {installed or 'none'} is installed."
    if "huq_utils" in sys.modules:
        raise RuntimeError(f"{needed} Restart the session, and run this cell first.")
    wheel = Path.cwd() / f"huq_utils-{version}-py3-none-any.whl"
    if not repository and not wheel.exists() and "google.colab" in sys.modules:
        print(f"Upload {wheel.name}. It is linked under this chapter's title in the book.")
        importlib.import_module("google.colab.files").upload()
    source = wheel.as_uri() if wheel.exists() else repository
    if not source:
        raise RuntimeError(
            f"{needed} Download the wheel linked under this chapter's title in the book, "
            f"put it in {Path.cwd()} under its own name ({wheel.name}), and run this cell again."
        )
    if installed:
        print(f"{needed} Replacing it.")
    # Given a version beside the address, pip would look for the package on PyPI.
    pip_install("--no-deps", f"huq-utils @ {source}")
    if (received := version_of("huq-utils")) != version:
        raise RuntimeError(
            f"This notebook needs huq_utils {version}, but {source} now has {received}. "
            "Download the notebook again from the book."
        )
    install_requirements()
