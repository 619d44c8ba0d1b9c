"""The manual's links, and the scripts and configs that it names, lead somewhere."""

import re
import unittest
from pathlib import Path

SOURCE = Path(__file__).parents[2]
PAGES = [*SOURCE.glob("*.md"), *SOURCE.glob("docs/*.md")]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_links(self):
        for page in PAGES:
            for file, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
                with self.subTest(page=page.name, link=f"{file}#{anchor}"):
                    target = page.parent / file if file else page
                    self.assertTrue(target.exists())
                    self.assertTrue(not anchor or anchor in anchors(target))

    def test_named_files(self):
        for page in PAGES:
            for path in re.findall(r"(?<![\w/])(?:scripts|configs|examples)/[\w/-]+\.\w+", page.read_text()):
                with self.subTest(page=page.name, path=path):
                    self.assertTrue((SOURCE / path).exists())

    def test_the_readme_lists_every_page(self):
        readme = (SOURCE / "README.md").read_text()
        self.assertEqual([page.name for page in SOURCE.glob("docs/*.md") if f"(docs/{page.name}" not in readme], [])
