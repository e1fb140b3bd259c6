import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from conversations.jobs import JobError
from conversations.provisioning.hub_source import HubFile, HubSource
from conversations.provisioning.pull import library_name

PIECES = [
    "a",
    "B.1",
    "/",
    ":",
    "-",
    "..",
    " ",
    "%2F",
    "/tree/",
    "/blob/",
    "main",
    ".gguf",
    "?",
    "é",
]
near_misses = st.lists(st.sampled_from([*PIECES, "o/n", "hf.co/", "\0"])).map("".join)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (" qwen3 ", "qwen3:latest"),
        ("ollama run qwen3:4b", "qwen3:4b"),
        ("https://ollama.com/library/qwen3:4b", "qwen3:4b"),
        ("https://ollama.com/someone/model", "someone/model:latest"),
        ("models.example:5000/team/model", "models.example:5000/team/model:latest"),
    ],
)
def test_a_library_name_can_be_typed_or_pasted(text, name):
    assert library_name(text) == name


@pytest.mark.parametrize(
    ("text", "subject", "model_name"),
    [
        ("Acme/Tiny", "Acme/Tiny", "Acme/Tiny:latest"),
        ("https://huggingface.co/Acme/Tiny/tree/main", "Acme/Tiny", "Acme/Tiny:latest"),
        ("huggingface.co/Acme/Tiny/?library=x#use", "Acme/Tiny", "Acme/Tiny:latest"),
        ("ollama run hf.co/Acme/Tiny:Q8_0", "Acme/Tiny:Q8_0", "Acme/Tiny:Q8_0"),
        ("hf.co/a/b/resolve/main/q/b%2B1.gguf?download=true", "a/b:q/b+1.gguf", "a/b:b-1"),
        ("hf.co/a.io/b/tree/refs%2Fpr%2F1", "a.io/b/tree/refs%2Fpr%2F1", "a-io/b:refs-pr-1"),
    ],
)
def test_a_repository_can_be_typed_or_pasted(text, subject, model_name):
    source = HubSource.parse(text)
    assert (str(source), source.model_name) == (subject, model_name)


@pytest.mark.parametrize("text", ["", "tiny", "../x", "a/b c", "https://example.com/a/b", "a/b/c"])
def test_what_is_no_repository_is_refused(text):
    with pytest.raises(JobError, match="owner/name"):
        HubSource.parse(text)


@given(near_misses.map("o/n".__add__) | near_misses | st.text())
def test_a_source_is_refused_or_survives_being_stored(text):
    try:
        source = HubSource.parse(text)
    except JobError:
        return
    assert HubSource.parse(str(source)) == source
    assert library_name(source.model_name) == source.model_name


@given(near_misses | st.text())
def test_a_library_name_is_refused_or_survives_being_stored(text):
    name = None
    with contextlib.suppress(JobError):
        name = library_name(text)
    assert name is None or library_name(name) == name


def choose(variant, *paths):
    files = [HubFile(path, 1, "0", True) for path in paths]
    return [file.path for file in HubSource("a/b", variant=variant).choose(files)]


GGUFS = ["mmproj-f16.gguf", "b-bf16.gguf", "b-f16.gguf", "b.Q4_K_M.gguf", "b-IQ4_K_M.gguf"]


@pytest.mark.parametrize(
    ("variant", "paths", "chosen"),
    [
        ("", GGUFS, ["b.Q4_K_M.gguf"]),
        ("F16", GGUFS, ["b-f16.gguf"]),
        ("b-bf16.gguf", GGUFS, ["b-bf16.gguf"]),
        ("", ["only-q8_0.gguf"], ["only-q8_0.gguf"]),
        ("", ["model.safetensors", "config.json", "x.bin"], ["config.json", "model.safetensors"]),
    ],
)
def test_the_files_follow_from_the_quantisation(variant, paths, chosen):
    assert choose(variant, *paths) == chosen


@pytest.mark.parametrize(
    ("variant", "paths", "words"),
    [
        ("Q2_K", GGUFS, "Choose from: b-bf16.gguf, b-f16.gguf"),
        ("Q2_K", ["model.safetensors"], "Choose from: q4_K_M, q4_K_S, q8_0, f16"),
        ("", ["b-Q4_K_M-00001-of-00002.gguf"], "split into parts"),
        ("", ["pytorch_model.bin"], "no model in safetensors or GGUF"),
    ],
)
def test_a_choice_that_cannot_be_met_says_what_there_is(variant, paths, words):
    with pytest.raises(JobError, match=words):
        choose(variant, *paths)
