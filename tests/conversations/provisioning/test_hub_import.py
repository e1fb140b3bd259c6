import asyncio
import hashlib
import os
import shutil
import time

import pytest

from conversations import jobs
from conversations.database import in_database
from conversations.jobs import JobError
from conversations.models import ChatModel
from conversations.provisioning import blobs, getting, ollama_process
from tests.support.hub_stand_in import CHATML, safetensors_files
from tests.support.provisioning import ended, run_job, until
from tests.support.scripted_ollama import Gate

WEIGHTS = bytes(range(251)) * 1000
GGUF = {"tiny-Q4_K_M.gguf": WEIGHTS, "tiny-Q8_0.gguf": WEIGHTS + b"8"}
# The template with which the 1.7B model's tool calls were measured.
SMOLLM2_TEMPLATE_SHA256 = "bd7d9b921553d2e6f9007cedfaae2f21431161051bc87e30667b39024d43c3f4"


async def test_smollm2_is_quantised_and_gets_the_tool_template(hub, store):
    name = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
    hub.add(name, files := safetensors_files())
    assert (await run_job("import", name)).status == "done"
    created = store.created[f"{name}:latest"]
    del files["README.md"]
    assert created["files"] == files
    assert created["quantize"] == "q4_K_M"
    sampling = {"temperature": 0.2, "top_p": 0.9, "repeat_penalty": 1}
    assert created["parameters"] == {"stop": ["<|im_end|>", "<|im_start|>"], **sampling}
    assert hashlib.sha256(created["template"].encode()).hexdigest() == SMOLLM2_TEMPLATE_SHA256
    row = await in_database(ChatModel.objects.get)
    assert row.is_default and row.supports_tools


async def test_only_the_chosen_gguf_is_fetched_and_only_once(hub, store):
    hub.add("acme/tiny", GGUF)
    for _ in range(2):
        assert (await run_job("import", "acme/tiny:Q8_0")).status == "done"
    assert store.created["acme/tiny:Q8_0"]["files"] == {"tiny-Q8_0.gguf": WEIGHTS + b"8"}
    assert [path for path, _ in hub.downloads] == ["tiny-Q8_0.gguf"]


@pytest.mark.parametrize(
    ("recognised", "jinja", "more_files", "expected"),
    [
        ("[INST] {{ .Prompt }}", "[INST]", {}, "[INST]"),
        ("{{ .Prompt }}", CHATML, {}, "<|im_start|>{{ .Role }}"),
        ("<|im_start|>{{ .Prompt }}", CHATML + "<tool_call>", {}, ".ToolCalls"),
        ("{{ .Prompt }}", CHATML + "<tool_call><think>", {}, "<think>{{ .Thinking }}</think>"),
        ("{{ .Prompt }}", "", {"template": b"Own {{ .Prompt }}"}, "Own {{ .Prompt }}"),
    ],
)
async def test_an_import_ends_with_a_template(hub, store, recognised, jinja, more_files, expected):
    store.recognised_template = recognised
    hub.add("acme/tiny", GGUF | more_files, gguf_template=jinja)
    assert (await run_job("import", "acme/tiny")).status == "done"
    assert expected in store.created["acme/tiny:latest"]["template"]


async def test_a_model_whose_template_nobody_knows_is_not_left_to_talk_nonsense(hub, store):
    hub.add("acme/tiny", GGUF, gguf_template="<<odd>>")
    assert "no chat template" in (await run_job("import", "acme/tiny")).error
    assert not store.ollama.models


@pytest.mark.parametrize(
    ("subject", "files", "words"),
    [
        ("acme/other", GGUF, "no model named acme/other"),
        ("acme/tiny/tree/v2", GGUF, "no branch or commit named v2"),
        ("acme/tiny", safetensors_files("OddForCausalLM"), "Import a GGUF version"),
        ("acme/tiny", safetensors_files(chat_template=None), "no chat template"),
        ("acme/tiny", safetensors_files() | {"config.json": b"<"}, "no readable config.json"),
    ],
)
async def test_what_cannot_work_fails_before_the_weights(hub, store, subject, files, words):
    hub.add("acme/tiny", files)
    assert words in (await run_job("import", subject)).error
    assert not hub.downloads


async def test_a_gated_model_needs_the_token_which_stays_with_the_hub(hub, store, monkeypatch):
    hub.add("acme/tiny", GGUF, token="letmein")
    assert "is gated" in (await run_job("import", "acme/tiny")).error
    monkeypatch.setenv("HF_TOKEN", "letmein")
    assert (await run_job("import", "acme/tiny")).status == "done"
    assert [headers["Authorization"] for _, headers in hub.downloads] == [None]


@pytest.mark.parametrize("honours_range", [True, False])
async def test_a_download_that_breaks_goes_on_from_where_it_was(hub, store, honours_range):
    hub.add("acme/tiny", GGUF)
    hub.break_after, hub.honours_range = [1000, 70_000], honours_range
    assert (await run_job("import", "acme/tiny")).status == "done"
    assert list(store.blobs.values()) == [WEIGHTS]
    assert hub.downloads[1][1]["Range"] == "bytes=1000-"


async def test_a_download_that_keeps_breaking_blames_the_hub(hub, store):
    hub.add("acme/tiny", GGUF)
    hub.break_after = [0] * 10
    assert "Can't reach Hugging Face" in (await run_job("import", "acme/tiny")).error


async def test_a_corrupt_download_is_not_imported(hub, store):
    hub.add("acme/tiny", GGUF)
    hub.corrupt = True
    assert "does not match its checksum" in (await run_job("import", "acme/tiny")).error
    assert not store.blobs


async def test_a_full_disk_says_so(hub, store):
    hub.add("acme/tiny", GGUF)
    store.is_full = True
    assert "The disk is full" in (await run_job("import", "acme/tiny")).error


async def test_cancel_closes_the_download_and_keeps_nothing(hub, store):
    hub.add("acme/tiny", GGUF)
    hub.gate = Gate()
    job, _ = await getting.start("import", "acme/tiny")
    job = await until(job, lambda job: job.completed)
    assert job.total == len(WEIGHTS)
    await in_database(jobs.cancel, job.pk)
    assert (await ended(job)).status == "stopped"
    assert await asyncio.to_thread(hub.gate.abandoned.wait, 10)
    assert not store.blobs and not store.created


def test_the_private_copy_refuses_what_cannot_fit(managed, fake_program, settings):
    fake_program(ollama_process.private_prefix() / "bin")
    blobs.require_space(1)
    with pytest.raises(JobError, match="too full"):
        blobs.require_space(shutil.disk_usage(settings.DATA_DIR).total + 1)


def test_only_an_imports_own_unused_files_are_removed(managed):
    models = ollama_process.private_models()
    manifest = models / "manifests/host/acme/tiny/latest"
    used, unused, older = (models / "blobs" / f"sha256-{digit * 64}" for digit in "abc")
    half_converted = models / "ollama-safetensors1" / "fp16"
    for path in manifest, used, unused, older, half_converted:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f'{{"digest": "sha256:{"a" * 64}"}}')
    os.utime(older, (1, 1))
    blobs.remove_unused(time.time() - 60, time.time() + 60)
    assert {path for path in models.rglob("*") if path.is_file()} == {manifest, used, older}
