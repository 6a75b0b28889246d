"""The results of small made-up experiments, as a browser, LaTeX and a PDF reader see them."""

import html
import re
import shutil
import subprocess

import matplotlib
import pytest
from browser import CHROMIUM, browser
from experiments import write_results, write_set
from support import read_tsv

from subspace_asr.enhancement.settings import FunctionSettings, SsSettings
from subspace_asr.report.figure_style import line_styles, with_fonts
from subspace_asr.report.heat_maps import confusion_maps
from subspace_asr.report.latex import escaped
from subspace_asr.scoring.classifier_outcomes import WHITE_SNRS, Histogram, Outcomes
from subspace_asr.scoring.tallies import read_tallies
from subspace_asr.templates.settings import METHODS

WORDS = "b>", "$x_1$", "=1+1", "née", "один", "七", "a&b%#~^", r"\end", "a_|b*", "7*7", "a-b", "$$"
OWN = "my_own.v2"


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Every section, with awkward names and two own front ends."""
    folder = tmp_path_factory.mktemp("secret home")
    (folder / "own.py").write_text("def loud(x, rate, note):\n    return 999 * x[:-99]\nmute = lambda x, rate: x[:0]\n")
    systems = {
        "baseline": None,
        "ss": SsSettings(),
        OWN: FunctionSettings(function=f"{folder}/own.py:loud", options={"note": "<i>"}),
        "mute": FunctionSettings(function=f"{folder}/own.py:mute"),
    }
    counts = {method: [n, 9] for n, method in enumerate(METHODS)}
    histograms = [Histogram(word, snr, [1] * 20) for word in ("$$", "七") for snr in (16, 4)]
    outcomes = Outcomes(
        "test", 1, 5, ["ann"], 1, [9, 9], dict.fromkeys(WHITE_SNRS, counts), {"<i>": counts}, histograms
    )
    labels = write_set(folder / "data", WORDS, speakers=("<i>zoë", "=a_b"), noises=('$"<u>$', "_fan"))
    command = f"""./run.sh --config 'define={{"mute":{{"front_end":{{"function":"{folder}/own.py:mute"}}}}}}'"""
    return write_results(folder, labels, systems, ("clean", "multi"), outcomes, synthetic=True, command=command)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Many systems and words, no baseline, no front end, and as in Aurora2's dev set no clean copies."""
    folder = tmp_path_factory.mktemp("large")
    labels = write_set(folder / "data", [f"w{n}" for n in range(1000)], paired=False)
    systems = dict.fromkeys(f"system_with_a_long_name_{n}" for n in range(12))
    return write_results(folder, labels, systems, ("multi",), recipe="aurora2", scored="dev", tune="by_condition")


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("needs chromium")
    with browser(tmp_path_factory.mktemp("profile")) as page:
        yield page


def text_of(path):
    return path.read_text(encoding="utf-8")


def markdown_tables(results):
    tables = re.findall(r"(?:^\|.*\n)+", text_of(results / "RESULTS.md"), re.MULTILINE)
    cells = [[re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines()] for table in tables]
    return [
        [[re.sub(r"\\(.)", r"\1", html.unescape(cell.strip())) for cell in row] for row in (header, *rows)]
        for header, _, *rows in cells
    ]


def pdf_text(path):
    return subprocess.run(["pdftotext", "-layout", path, "-"], capture_output=True, encoding="utf-8", check=True).stdout


def compiled(source, folder):
    """The text of the PDF that pdflatex makes, with nothing over the margins."""
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", source]
    done = subprocess.run(command, cwd=folder, capture_output=True, errors="replace", check=False)
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
    return pdf_text(folder / f"{source.stem}.pdf")


def test_the_page_alone_shows_and_plays_everything_without_a_request(page, awkward, tmp_path):
    alone = shutil.copy(awkward / "report.html", tmp_path / "alone.html")
    page.open(alone, 1280)
    images = page.evaluate("[...document.images].map(image => image.naturalWidth > 0 && image.alt.length > 20)")
    assert images == [True] * 12  # accuracy, curves and classifier: two each; four spectrograms; dimension; DET
    play = "audio => audio.play().then(() => audio.duration)"
    seconds = page.evaluate(f"Promise.all([...document.querySelectorAll('audio')].map({play}))")
    assert seconds == pytest.approx([1.25] * 4, abs=0.02)
    urls = {request["request"]["url"] for request in page.seen("Network.requestWillBeSent")}
    assert {url for url in urls if not url.startswith("data:")} == {alone.as_uri()}
    assert page.seen("Log.entryAdded") == []  # where a blocked request would show
    assert page.evaluate("[...document.links].every(link => document.querySelector(link.hash))")
    assert page.evaluate("document.querySelector('table, img').closest('figure').id") == "headline"


@pytest.mark.parametrize("name", ["awkward", "large"])
def test_the_page_has_the_tables_of_the_markdown_and_fits_a_phone(page, name, request):
    results = request.getfixturevalue(name)
    page.open(results / "report.html", 360)
    cells = "table => [...table.rows].map(row => [...row.cells].map(cell => cell.textContent))"
    assert page.evaluate(f"[...document.querySelectorAll('.table table')].map({cells})") == markdown_tables(results)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate("document.querySelectorAll('b, i, u, up, script').length") == 0
    assert (results / "report.html").stat().st_size < 1_000_000


def test_users_words_stay_text(awkward):
    words = next(table for table in markdown_tables(awkward) if table[0][0] == "Word")
    assert {row[0] for row in words[1:-1]} == set(WORDS)
    assert "'=1+1" in {row["spoken"] for row in read_tsv(awkward / "confusions.tsv")}


def test_an_own_front_end_is_in_every_table_and_its_folder_in_none(awkward):
    tables = markdown_tables(awkward)
    for header, *_ in tables:
        assert (OWN in header) == ("SS" in header and header[0] not in ("Mean dimension", "Setting"))
    pairs = [row[0] for table in tables for row in table if row[0].startswith(f"{OWN} against")]
    assert [pair.split()[-1] for pair in pairs] == ["Baseline", "SS", "Baseline", "SS", "Unprocessed", "SS"]
    assert [OWN, "function", 'own.py:loud(note="<i>")'] in [row for table in tables for row in table]
    assert f"{OWN} changed the length of 8 of 8 signals" in text_of(awkward / "RESULTS.md")
    assert "This front end returned no audio." in text_of(awkward / "report.html")
    assert [path for path in awkward.rglob("*.*") if b"secret home" in path.read_bytes()] == []


@needs("pdflatex", "pdftotext")
def test_the_latex_compiles_whole_and_table_by_table(awkward, tmp_path):
    text = compiled(awkward / "tables.tex", tmp_path)
    assert all(word in text for word in ("b>", "=1+1", "a&b%#", r"\end", "7*7", "a-b", "[U+4E03]"))
    files = [path.name for path in shutil.copytree(awkward / "tables", tmp_path / "tables").iterdir()]
    assert len(files) == len(markdown_tables(awkward)) == text.count("Synthetic speech.")
    inputs = "".join(rf"\resizebox{{5cm}}{{!}}{{\input{{tables/{name}}}}}\par" for name in files)
    (paper := tmp_path / "paper.tex").write_text(
        rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{inputs}\end{{document}}"
    )
    assert "errors removed" in compiled(paper, tmp_path)


@needs("pdflatex", "pdftotext")
def test_large_tables_are_split_to_fit_the_page(large, tmp_path):
    text = compiled(large / "tables.tex", tmp_path)
    assert text.count("against") == 12 * 11 // 2
    assert "Dev split. Tuned for each noise and SNR." in text


def test_latex_has_accents_and_minus_signs():
    assert escaped("née -5 to 0-20 dB a-1") == r"n\'{e}e $-$5 to 0--20 dB a-1"


@needs("pdftotext", "pdffonts")
def test_figures_embed_their_fonts_and_say_what_they_show(awkward):
    figures = {f"{path.parent.name}/{path.stem}": path for path in awkward.glob("figures/*/*.pdf")}
    assert len(figures) == 14
    for name, path in figures.items():
        fonts = subprocess.run(["pdffonts", path], capture_output=True, text=True, check=True).stdout.splitlines()[2:]
        assert {("Type 3" in font, font.split()[-5]) for font in fonts} == {(False, "yes")}
        text = pdf_text(path)
        assert "Synthetic speech." in text
        assert name.startswith(("classifier", "detection")) or OWN in text
    assert all(word in pdf_text(figures["heat_maps/clean_confusions"]) for word in ("b>", "$x_1$", "née", "один"))
    assert (awkward / "figures" / "accuracy" / "all.svg").stat().st_size < 100_000


def test_a_character_comes_from_another_font_or_shows_its_code():
    assert with_fonts("a\U0010fffd") == ("a[U+10FFFD]", ["DejaVu Sans"])
    assert len(with_fonts("a\U0001d49c")[1]) == 2  # a script A, which matplotlib's STIX fonts have


def test_many_systems_have_lines_that_differ_without_their_colours():
    styles = line_styles(map(str, range(40)))
    assert len({(style["marker"], style["linestyle"]) for style in styles.values()}) == len(styles)


def test_a_large_vocabulary_shows_its_hardest_words(large):
    maps = confusion_maps(read_tallies(large.parent / "tallies.npz")["multi"])
    assert (len(maps.rows), maps.columns[-2:]) == (13, ["(deleted)", "(other words)"])
    assert {sum(int(cell.text or 0) for cell in row) for _, cells in maps.panels for row in cells[:-1]} == {100}
    text = text_of(large / "RESULTS.md")
    assert all(part in text for part in ("40 hardest of 1000", "Published by", "**Tuned for each", "on the dev split"))
    assert not any(part in text for part in ("errors removed", "synthetic", "STOI", "Table 1"))


def test_one_system_gives_the_same_bytes_in_any_folder_and_with_any_matplotlibrc(tmp_path):
    def files(folder):
        results = write_results(folder, write_set(folder / "data"), {"robust": None})
        return {path.relative_to(results): path.read_bytes() for path in results.rglob("*.*")}

    first = files(tmp_path / "first")
    with matplotlib.rc_context({"axes.facecolor": "red", "text.usetex": True}):
        assert files(tmp_path / "second") == first
    assert [table[0][0] for table in markdown_tables(tmp_path / "first" / "results")] == [
        *("Training", "SNR", "Noise", "Word", "Speaker", "System", "Split")
    ]
