"""What the book is made of: its pages, its configuration and its public address."""

import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

ROOT = Path(__file__).resolve().parent.parent
VERSION = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"]
COLAB_BRANCH = "colab-notebooks"  # .github/workflows/book.yml pushes to it
PAPERS = {
    "HUQ paper": "https://aclanthology.org/2023.acl-long.652/",
    "bias paper": "https://arxiv.org/abs/2311.04789",
}


class BuildError(Exception):
    """A fault that the book's author can mend, reported without a traceback."""


@dataclass(frozen=True)
class Page:
    """One notebook of the book. ``book/pages.toml`` describes the fields."""

    name: str
    source: str
    defaults: dict[str, Any] = field(default_factory=dict)
    text: dict[str, str] = field(default_factory=dict)
    site_parameters: dict[str, Any] = field(default_factory=dict)
    needs_training: bool = False
    reads_files: bool = False
    prefers_gpu: bool = False

    @property
    def own_records(self) -> str:
        """The folder of a reader's records that the site shows; "" for the shipped ones."""
        return self.site_parameters.get("records", "")

    @property
    def path(self) -> str:
        """Where the notebook lies, in the repository and in the site's sources."""
        return f"notebooks/{self.name}.ipynb"


@dataclass(frozen=True)
class Repository:
    """The book's public home on GitHub.

    Colab opens the notebooks of ``branch``, and they install the package from ``revision``.
    """

    slug: str
    branch: str
    revision: str

    @property
    def url(self) -> str:
        return f"https://github.com/{self.slug}"

    @property
    def site(self) -> str:
        """Where GitHub Pages serves the book."""
        owner, name = self.slug.split("/")
        host = f"{owner.lower()}.github.io"
        return f"https://{host}" if name.lower() == host else f"https://{host}/{name}"


def read_yaml(path: Path) -> dict[str, Any]:
    return yaml.safe_load(path.read_text(encoding="utf-8"))


def load_pages(root: Path) -> dict[str, Page]:
    """The pages of ``book/pages.toml``, and a plain page for each source that it leaves out."""
    try:
        entries = tomllib.loads((root / "book/pages.toml").read_text(encoding="utf-8"))
    except tomllib.TOMLDecodeError as error:
        raise BuildError(f"book/pages.toml: {error}") from error
    pages = {}
    for name, entry in entries.items():
        try:
            pages[name] = Page(name=name, **{"source": f"{name}.py", **entry})
        except TypeError as error:
            raise BuildError(f"book/pages.toml, [{name}]: {error}") from error
    listed = {page.source for page in pages.values()}
    for source in sorted((root / "notebooks/src").glob("*.py")):
        if source.name not in listed:
            pages.setdefault(source.stem, Page(source.stem, source.name))
    return pages


def configured_repository(root: Path) -> Repository | None:
    """The address in ``_config.yml``. Committed notebooks depend on this one alone."""
    setting = read_yaml(root / "_config.yml")["repository"]
    if not setting["url"]:
        return None
    match = re.fullmatch(r"https://github\.com/([\w.-]+/[\w.-]+?)(?:\.git)?/?", setting["url"])
    if not match:
        raise BuildError(
            f"_config.yml: repository.url is {setting['url']!r}, "
            "but Colab needs the form https://github.com/OWNER/NAME"
        )
    return Repository(match[1], setting["branch"], setting["branch"])


def site_repository(root: Path) -> Repository | None:
    """The configured address, or else that of the repository that GitHub Actions is building.

    In the second case the committed notebooks lack the address and would ask for an upload, so
    Colab is sent to the copies that the workflow publishes.
    """
    configured = configured_repository(root)
    slug = os.environ.get("GITHUB_REPOSITORY")
    if configured or not slug:
        return configured
    return Repository(slug, COLAB_BRANCH, os.environ["GITHUB_SHA"])
