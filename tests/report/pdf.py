"""Read a PDF file with Poppler's tools."""

import re
import subprocess
from itertools import combinations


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


def misplaced_words(file):
    """The words that leave the page, and the pairs of words that overprint each other."""
    boxes = subprocess.check_output(["pdftotext", "-bbox", file, "-"], encoding="utf-8")
    width, height = map(float, re.search(r'<page width="(.*?)" height="(.*?)"', boxes).groups())
    found = re.findall(r'xMin="(.*?)" yMin="(.*?)" xMax="(.*?)" yMax="(.*?)">(.*?)<', boxes)
    words = [(*map(float, box), word) for *box, word in found]
    assert words, file

    def overlap(a, b):  # A box is taller than its letters.
        return min(a[2], b[2]) - max(a[0], b[0]) > 2.5 and min(a[3], b[3]) - max(a[1], b[1]) > 2.5

    outside = [w[4] for w in words if min(w[:2]) < -1 or w[2] > width + 1 or w[3] > height + 1]
    return outside + [(a[4], b[4]) for a, b in combinations(words, 2) if overlap(a, b)]
