"""A hook of MkDocs that brings the README, the changelog and the examples into the site.

The pages link to these as they lie in the repository, so that they also read as plain Markdown.
"""

import re
from pathlib import Path
from typing import Any

from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files

ROOT = Path(__file__).parents[2]


def _read(name: str | Path) -> str:
    return (ROOT / name).read_text(encoding="utf-8")


def on_files(files: Files, config: MkDocsConfig) -> Files:
    contents = {"index.md": _read("README.md"), "CHANGELOG.md": _read("CHANGELOG.md")}
    contents |= {"LICENSE.txt": _read("LICENSE")}
    for example in sorted(ROOT.glob("examples/*.py")):
        page = f"# examples/{example.name}\n\n```python\n{_read(example)}```\n"
        contents[f"examples/{example.stem}.md"] = page
    for name, content in contents.items():
        files.append(File.generated(config, name, content=content))
    return files


def on_page_markdown(markdown: str, **_: Any) -> str:
    """Point each link into or out of docs/ at the same file in the site."""
    markdown = re.sub(r"\]\((?:docs|\.\.)/", "](", markdown)
    markdown = re.sub(r"\]\((examples/\w+)\.py\)", r"](\1.md)", markdown)
    return markdown.replace("](README.md", "](index.md").replace("](LICENSE)", "](LICENSE.txt)")
