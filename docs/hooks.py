"""MkDocs hooks. They add the README and the generated references to the manual's site."""

import re
from pathlib import Path

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from typer.cli import get_docs_for_click

from dvidia_cli.main import app

ROOT = Path(__file__).parents[1]
PUBLIC = ("dvidia_sim", "dvidia_sim.environments", "dvidia_hw", "dvidia_fidelity", "dvidia_skills")
LINK_TO_SOURCE = re.compile(r"\[([^\]]*)\]\(\.\./([^)#]*)\)")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    program = typer.main.get_command(app)
    commands = get_docs_for_click(
        obj=program, ctx=typer.Context(program), name="dvidia", title="Commands"
    )
    pages = {
        "index.md": (ROOT / "README.md").read_text().replace("](docs/", "]("),
        "NOTICE.md": (ROOT / "NOTICE.md").read_text(),
        "commands.md": commands,
        "api.md": "# Python API\n" + "".join(f"\n::: {module}\n" for module in PUBLIC),
    }
    for name, content in pages.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    """The site has no source files, so a link to one becomes its path in the repository."""

    def as_path(link: re.Match[str]) -> str:
        if not (ROOT / link[2]).exists():
            raise FileNotFoundError(f"the manual links to {link[2]}, which does not exist")
        return f"{link[1]} (`{link[2]}`)"

    return LINK_TO_SOURCE.sub(as_path, markdown.replace("](../README.md", "](index.md"))
