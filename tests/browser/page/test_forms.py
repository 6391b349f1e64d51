"""The forms, used as people really use them."""

import pytest
from playwright.sync_api import expect

from tests.support.browser import finished
from tests.support.onnx_models import RESIDUAL, saved


def choose(page, path):
    with page.expect_file_chooser() as chooser:
        page.locator(".drop").click()
    chooser.value.set_files(path)


def test_a_double_click_on_run_starts_one_benchmark(page, server):
    page.goto(f"{server.url}/?backends=cpu&trials=1")
    page.get_by_role("button", name="Run").dblclick(delay=50)
    finished(page)
    assert len(server.runs()) == 1


def test_the_options_stay_while_files_are_mended_and_swapped(page, server, tmp_path):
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
    expect(name).to_have_value("mine")
    expect(quantisation).to_have_value("quantize=uint8")


@pytest.mark.thorough
def test_a_model_of_several_files_goes_as_it_is_and_the_next_model_gets_a_new_form(page, server, tmp_path):
    (folder := tmp_path / "exported").mkdir()
    saved(RESIDUAL, folder / "net.onnx", save_as_external_data=True, location="net.data", size_threshold=0)
    page.goto(f"{server.url}/upload?token={server.token}")
    choose(page, sorted(folder.iterdir()))
    expect(page.locator(".drop")).to_contain_text("net2 files")
    page.get_by_label("Name").fill("mine")
    page.get_by_role("button", name="Convert").click()
    expect(page.get_by_role("link", name="Benchmark it")).to_be_visible()

    page.get_by_label("Choose a folder").set_input_files(folder)
    expect(page.get_by_label("Name")).to_have_value("")
    with page.expect_request("**/api/conversions?filename=exported.zip") as sent:
        page.get_by_role("button", name="Convert").click()
    assert sent.value.response().ok


@pytest.mark.thorough
def test_links_and_back_leave_a_running_benchmark_where_it_is(page, server):
    page.goto(f"{server.url}/device")
    page.get_by_role("link", name="Benchmark").click()
    for name in ("WebGPU", "WebGL", "WASM"):
        page.get_by_role("checkbox", name=name).uncheck()
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("button", name="Stop")).to_be_visible()
    address = page.url
    page.get_by_role("link", name="Try and deploy halves").click()
    page.evaluate("history.back()")
    finished(page)
    assert page.url == address
    expect(page.get_by_role("checkbox", name="WASM")).not_to_be_checked()


@pytest.mark.thorough
def test_the_upload_form_takes_labels_and_a_range_and_its_errors_name_its_fields(page, server, trained_file, tmp_path):
    (tmp_path / "classes.txt").write_text("top\nbottom\n")
    page.goto(f"{server.url}/upload?token={server.token}")
    choose(page, trained_file)
    page.get_by_label("Labels, one a line").set_input_files(tmp_path / "classes.txt")
    page.get_by_role("combobox", name="Image range").select_option("-1,1")
    page.get_by_label("Shape").fill("wide")
    page.get_by_role("button", name="Convert").click()
    expect(page.get_by_role("alert")).to_contain_text("“Shape” is 'wide'")

    page.get_by_label("Shape").fill("")
    page.get_by_role("button", name="Convert").dblclick(delay=50)
    expect(page.get_by_role("link", name="Benchmark it")).to_be_visible()
    [conversion] = server.ask("GET", "/api/conversions").json()["conversions"]
    manifest = server.get(f"/api/models/{conversion['bundle']}")["manifest"]
    assert (manifest["labels"], manifest["image"]["range"]) == (["top", "bottom"], "-1,1")
