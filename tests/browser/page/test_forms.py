"""The forms, used as people really use them."""

from playwright.sync_api import expect

from tests.support.browser import finished


def choose(page, path):
    with page.expect_file_chooser() as chooser:
        page.locator(".drop").click()
    chooser.value.set_files(path)


def test_a_double_click_on_run_starts_one_benchmark(page, server):
    page.goto(f"{server.url}/?backends=cpu&trials=1")
    page.get_by_role("button", name="Run").dblclick(delay=50)
    finished(page)
    assert len(server.runs()) == 1


def test_a_mended_file_keeps_its_options_and_another_file_does_not(page, server, tmp_path):
    page.goto(f"{server.url}/upload?token={server.token}")
    name, quantisation = page.get_by_label("Name"), page.get_by_role("combobox", name="Quantisation")
    first, second = tmp_path / "first.keras", tmp_path / "second.keras"
    first.write_bytes(b"")
    choose(page, first)
    name.fill("mine")
    quantisation.select_option("quantize=uint8")
    page.get_by_role("button", name="Convert").click()
    expect(page.get_by_text("first.keras is empty")).to_be_visible()

    first.write_bytes(bytes(300))
    choose(page, first)
    expect(page.get_by_text("300 B")).to_be_visible()
    expect(name).to_have_value("mine")

    second.write_bytes(bytes(400))
    choose(page, second)
    expect(page.get_by_text("first.keras is empty")).to_be_hidden()
    expect(name).to_have_value("")
    expect(quantisation).to_have_value("")
