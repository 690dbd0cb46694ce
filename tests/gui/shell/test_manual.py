import pytest
from PySide6.QtCore import QRegularExpression, Qt, QUrl
from PySide6.QtTest import QTest

from etstudio.gui.shell.manual import Manual
from etstudio.presentation.colours import DARK
from etstudio.util.locations import data_path
from tests.gui.driving import trigger


@pytest.fixture
def manual(window):
    trigger(window, "manual")
    manual = window.findChild(Manual)
    yield manual
    manual.close()


def title(manual):
    return manual.page.document().firstBlock().text()


def test_a_link_leads_to_its_heading_and_back(manual):
    assert title(manual) == manual.contents.currentItem().text() == "The manual"
    manual.page.anchorClicked.emit(QUrl("command-line.md#exit-codes"))
    assert title(manual) == manual.contents.currentItem().text() == "Command line and JSON"
    page = manual.page
    heading = page.document().find(QRegularExpression("^Exit codes$"))
    assert page.verticalScrollBar().value() > 0 and -20 < page.cursorRect(heading).top() < 40
    page.backward()
    assert title(manual) == manual.contents.currentItem().text() == "The manual"


def test_the_pages_are_listed_as_the_first_one_names_them(manual):
    titles = [manual.contents.item(row).text() for row in range(manual.contents.count())]
    assert titles[:3] == ["The manual", "Make a model faster", "Find what limits tokens a second"]
    assert len(titles) == len(list(data_path("docs").glob("*.md")))


def test_every_page_fits_the_width_and_follows_the_theme(window, manual):
    for row in range(manual.contents.count()):
        manual.contents.setCurrentRow(row)
        assert title(manual) == manual.contents.item(row).text()
        document = manual.page.document()
        text_ends_px = document.size().width() - document.documentMargin()
        assert text_ends_px <= manual.page.viewport().width(), title(manual)
    manual.show_page("window.md")
    window.state.set_colours(DARK)
    assert DARK.accent in manual.page.toHtml()


def test_a_search_lists_the_pages_that_have_it_and_goes_there(manual):
    QTest.keyClicks(manual.search, "notary_profile_of_nobody")
    assert all(map(manual.contents.isRowHidden, range(manual.contents.count())))
    manual.search.setText("apple_team_id")
    QTest.keyClick(manual.search, Qt.Key.Key_Return)
    assert (title(manual), manual.page.textCursor().selectedText()) == ("Installing", "APPLE_TEAM_ID")
