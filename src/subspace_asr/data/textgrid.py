"""Praat's TextGrid files."""

from collections.abc import Mapping, Sequence

Interval = tuple[str, float, float]  # the text, and its start and end in seconds


def textgrid(tiers: Mapping[str, Sequence[Interval]], seconds: float) -> str:
    """The long text format. A tier must cover the whole recording, so its gaps become empty intervals."""
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", "xmin = 0", f"xmax = {seconds:.6f}"]
    lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        filled, reached = list[Interval](), 0.0
        for text, start, end in [*intervals, ("", seconds, seconds)]:
            filled += [("", reached, start), (text, start, reached := end)]
        filled = [interval for interval in filled if interval[2] - interval[1] > 1e-6]
        lines += [
            f"    item [{number}]:",
            '        class = "IntervalTier"',
            f'        name = "{name}"',
            "        xmin = 0",
        ]
        lines += [f"        xmax = {seconds:.6f}", f"        intervals: size = {len(filled)}"]
        for place, (text, start, end) in enumerate(filled, 1):
            fields = f"xmin = {start:.6f}", f"xmax = {end:.6f}", 'text = "{}"'.format(text.replace('"', '""'))
            lines += [f"        intervals [{place}]:", *(" " * 12 + field for field in fields)]
    return "\n".join(lines) + "\n"
