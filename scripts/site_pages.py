"""MkDocs hooks that bring the README, the changelog and linked programs into the site.

The pages link to those by their paths in the repository, so that they can be read there too.
"""

import re
from pathlib import Path

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parent.parent
LINK_OUT_OF_DOCS = re.compile(r"\]\(\.\./((?:examples|bench)/[^)]+|README\.md|CHANGELOG\.md)")


def page_for(path: str) -> str:
    return "index.md" if path == "README.md" else f"{path.removesuffix('.md')}.md"


def text_of(path: Path) -> str:
    """A page, a program or a folder of programs, as Markdown."""
    if path.suffix == ".md":
        return path.read_text().replace("](docs/", "](")
    programs = sorted(path.glob("*.py")) if path.is_dir() else [path]
    return f"# {path.relative_to(ROOT)}\n\n" + "\n".join(
        f"## {program.name}\n\n````python\n{program.read_text()}````\n" for program in programs
    )


def on_files(files: Files, config: MkDocsConfig) -> Files:
    linked = {
        path
        for page in files.documentation_pages()
        for path in LINK_OUT_OF_DOCS.findall(page.content_string)
    }
    for path in linked | {"README.md", "CHANGELOG.md"}:
        files.append(File.generated(config, page_for(path), content=text_of(ROOT / path)))
    return files


def on_page_markdown(markdown: str, **_: object) -> str:
    return LINK_OUT_OF_DOCS.sub(lambda link: f"]({page_for(link[1])}", markdown)
