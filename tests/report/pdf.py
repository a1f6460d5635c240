"""Read a PDF file with Poppler's tools."""

import re
import subprocess


def page_count(file):
    return int(re.search(r"Pages: +(\d+)", subprocess.check_output(["pdfinfo", file], text=True))[1])


def one_a4_page(file):
    """The text of a file that is one A4 page, with every word inside its margins."""
    assert page_count(file) == 1
    boxes = subprocess.check_output(["pdftotext", "-bbox", file, "-"], encoding="utf-8")
    assert re.search(r'<page width="595\.\d+" height="84[12]\.\d+"', boxes)
    for box in re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)"', boxes):
        left, top, right, bottom = map(float, box)
        assert 35 < left < right < 560 and 30 < top < bottom < 812, box
    return subprocess.check_output(["pdftotext", "-raw", file, "-"], encoding="utf-8")
