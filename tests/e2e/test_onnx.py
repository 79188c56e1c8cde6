"""Native ONNX Runtime and the built-in back end are interchangeable."""

from importlib.metadata import files

import pytest

from harness.mail import SAMPLES
from harness.weir import Record, run_json


@pytest.fixture(scope="module")
def library() -> str:
    """The shared library in the onnxruntime wheel."""
    [file] = (file for file in files("onnxruntime") or [] if file.match("libonnxruntime.so.*"))
    return str(file.locate())


def scan(runtime: str) -> list[Record]:
    env = {"WEIR_MODEL__ONNX_RUNTIME": runtime, "WEIR_MODEL__CASCADE": "false"}
    return run_json("scan", SAMPLES / "ham.eml", SAMPLES / "phish.eml", env=env)


def back_end(runtime: str, **variables: str) -> str:
    [report] = run_json("config", "check", env={"WEIR_MODEL__ONNX_RUNTIME": runtime, **variables})
    return str(report["onnx"])


def test_both_back_ends_give_the_same_scores(library: str) -> None:
    native, builtin = scan(library), scan("builtin")
    assert len(native) == 2
    for one, other in zip(native, builtin, strict=True):
        assert one["models"]["lstm"] is not None
        assert one["models"]["lstm"] == pytest.approx(other["models"]["lstm"], abs=1e-3)
        # Scores are rounded to hundredths.
        assert one["score"] == pytest.approx(other["score"], abs=0.011)


def test_config_check_names_the_back_end(library: str) -> None:
    assert back_end(library) == "native"
    assert back_end("builtin", ORT_DYLIB_PATH=library) == "builtin"


def test_auto_finds_the_library_through_the_environment(library: str) -> None:
    assert back_end("auto", ORT_DYLIB_PATH=library) == "native"
