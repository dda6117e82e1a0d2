"""A page as it is written, with no browser: its words and its data."""

import html
import json
import re


class Page:
    def __init__(self, cuprof, *arguments):
        self.markup = cuprof.run("report", "-fhtml", *arguments).stdout
        body, data = re.search(
            r"<main>(.*)</main>\s*<script[^>]*>(.*?)</script>", self.markup, re.DOTALL
        ).groups()
        self.body, self.data = body, json.loads(data)
        self.words = " ".join(html.unescape(re.sub(r"<[^>]*>", " ", body)).split())
        self.timeline = self.data["processes"][0].get("timeline")

    def label(self, number: int) -> tuple:
        """Its kind, name and detail."""
        kind, name, detail, *_ = self.timeline["labels"][number]
        return kind, self.data["words"][name], self.data["words"][detail]

    def lanes(self, stretch: str) -> dict:
        return {self.data["words"][lane["name"]]: lane for lane in self.timeline[stretch]["lanes"]}

    def slices(self, stretch: str, lane: str) -> list:
        """Each one's start, length and label."""
        (flat,) = [v["slices"] for k, v in self.lanes(stretch).items() if k.startswith(lane)]
        return [(*flat[i : i + 2], self.label(flat[i + 2])) for i in range(0, len(flat), 3)]

    def column_ns(self, lane: str, kind: str) -> float:
        run = self.timeline["run"]
        (shares,) = [v["shares"] for k, v in self.lanes("run").items() if k.startswith(lane)]
        starts = range(run["from"], run["to"], run["width"])
        widths = [min(run["width"], run["to"] - start) for start in starts]
        return sum(share * width for share, width in zip(shares.get(kind, []), widths)) / 1000

    def source(self) -> list:
        """The number and text of each source line, and whether it is the marked one."""
        found = re.findall(r"<(span|mark) data-line=(\d+)>(.*)\n", self.body)
        return [(int(line), html.unescape(text), tag == "mark") for tag, line, text in found]
