from types import SimpleNamespace

from etstudio.gui.capture.tuning import TuneDialog
from tests.gui.driving import click, open_dialog, settle, trigger, wait_until
from tests.ranking_support import tuned


def test_the_form_asks_for_a_tuning_and_its_ranking_opens(window, qtbot, tmp_path, monkeypatch):
    """The exports need torch, so finished ones stand in for them."""
    asked = []

    def tune(request, _monitor):
        asked.append(request)
        return SimpleNamespace(root=tuned(request.capture.output))

    monkeypatch.setattr("etstudio.gui.capture.tuning.tune", tune)
    (tmp_path / "net.py").touch()
    trigger(window, "tune")
    dialog = open_dialog(window)
    texts = dialog.form.texts
    assert texts["vs"].isHidden()
    texts["output"].setText(str(tmp_path))
    for model, variants, problem in (("a.pte", "", "can be tuned"), ("net.py:build", "int3", "int3")):
        texts["model"].setText(str(tmp_path / model))
        texts["variants"].setText(variants)
        click(dialog, "Tune")
        assert problem in dialog.status.text()
    texts["variants"].setText("int8, fp16")
    click(dialog, "Tune")
    assert "needs a Python" in dialog.status.text()
    (tmp_path / "python").touch(0o755)
    texts["python"].setText(str(tmp_path / "python"))
    dialog.form.min_cosine.setValue(0.995)
    click(dialog, "Tune")
    wait_until(lambda: window.state.lineup)
    settle(window)
    (request,) = asked
    assert (request.variants, request.min_cosine, request.data) == (("int8", "fp16"), 0.995, None)
    assert (request.capture.output, request.capture.dtype) == (tmp_path / "tuned" / "net", None)
    assert "Ranking" in window.workspace.visible_views()
    later = TuneDialog()
    qtbot.addWidget(later)
    assert later.form.tune_request() == dialog.form.tune_request()
