from subspace_asr.report.charts import accuracy_figure
from subspace_asr.report.figure_style import with_fonts
from subspace_asr.scoring.tallies import Layout
from subspace_asr.simulation.conditions import Condition, Copy


def test_a_system_of_one_training_mode_is_in_its_panel_and_the_legend():
    layout = Layout.of([Copy("u", Condition("A", "rain", 10))], ["ann"])
    tally = layout.tally([["one"]], [["one"]])
    figure = accuracy_figure({"clean": {"robust": tally}, "multi": {"robust": tally, "neural": tally}})
    assert [len(axes.get_lines()) for axes in figure.axes] == [1, 2]
    assert [text.get_text() for text in figure.legends[0].get_texts()] == ["Robust", "Neural"]


def test_a_line_break_in_a_title_stays():
    assert with_fonts("five\nat 4 dB")[0] == "five\nat 4 dB"
