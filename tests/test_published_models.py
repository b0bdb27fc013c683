"""Running a paper's own models as it did: their commits, the hub's limits, and their sampling."""

import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import tiny
from refute import harness
from refute.claims.beliefs.published import LLAMA
from refute.claims.sphere.published import GPT_OSS, QWEN3_32B, SEVEN
from refute.fixtures.lineup import Lineup
from refute.harness import KnownModel, ModelSubject, RefuteError
from refute.harness.models import hub
from refute.harness.models.checkpoints import Checkpoint
from refute.harness.support import retries

COMMIT = "0123456789" * 4


def test_the_sky_papers_commits_are_whole():
    assert all(re.fullmatch("[0-9a-f]{40}", model.revision) for model in SEVEN)


@pytest.mark.parametrize(
    ("model", "asked", "loaded"),
    [
        (QWEN3_32B, "9216db5", QWEN3_32B.revision),
        (QWEN3_32B, QWEN3_32B.revision, QWEN3_32B.revision),
        (LLAMA, COMMIT, COMMIT),  # as in the command that reruns a result
        (QWEN3_32B, COMMIT, None),
        (QWEN3_32B, "9", None),
        (LLAMA, "main-old", None),
    ],
)
def test_a_commit_keeps_a_models_standing_only_if_it_may_be_the_papers(model, asked, loaded):
    found = Checkpoint.named(spec := f"{model.repo}@{asked}", [model])
    assert (found.name, found.requested) == ((model.repo, loaded) if loaded else (spec, asked))


def test_two_commits_of_a_model_are_two_subjects(settings):
    specs = [LLAMA.repo, f"{LLAMA.repo}@{COMMIT}"]
    assert [subject.name for subject in Lineup(specs, settings).models(LLAMA, LLAMA)] == specs


@pytest.mark.parametrize("spec", [QWEN3_32B.repo, f"{QWEN3_32B.repo}@9216db5"])
@pytest.mark.parametrize("packs", [([], SEVEN), (SEVEN, [])], ids=["known later", "known first"])
def test_a_model_that_one_pack_knows_is_pinned_for_all(spec, packs, settings):
    lineup = Lineup([spec], settings)
    (first,), (second,) = (lineup.models("a/b", *published) for published in packs)
    assert first is second
    assert (first.name, first.runner.checkpoint.requested) == (QWEN3_32B.repo, QWEN3_32B.revision)


@pytest.mark.parametrize(
    ("asked", "role", "loaded"),
    [
        ("", "reproduction", QWEN3_32B.revision),
        ("@9216db5", "reproduction", QWEN3_32B.revision),
        (f"@{COMMIT}", "generalisation", COMMIT),
    ],
)
def test_a_notebook_pins_a_papers_model_too(asked, role, loaded, settings, monkeypatch):
    from refute.claims.sphere.test_decoding import test_r2

    def fetch(repo, revision, known):
        raise RefuteError(f"asked for {revision}")

    monkeypatch.setattr("refute.harness.models.checkpoints.fetch_metadata", fetch)
    headline = harness.evaluate(test_r2, ModelSubject(QWEN3_32B.repo + asked, settings)).headline
    assert (headline.role, headline.reason) == (role, f"asked for {loaded}")


@pytest.fixture
def limited_hub(tmp_path, monkeypatch):
    """A hub of one file, which first answers with each status in the list that this returns."""
    from huggingface_hub import HfApi, constants

    statuses = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = b"{}" if "/resolve/" in self.path else b'{"id": "a/b", "sha": "%s"}' % commit
            if "/tree/" in self.path:
                body = b'[{"type": "file", "path": "config.json", "size": 2, "oid": "%s"}]' % commit
            self.send_response(statuses.pop(0) if statuses else 200)
            for name, value in {"X-Repo-Commit": COMMIT, "ETag": COMMIT}.items():
                self.send_header(name, value)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body * (self.command == "GET"))

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    commit = COMMIT.encode()
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(hub, "model_info", HfApi(address, token=False).model_info)
        download = HfApi(address, token=False).snapshot_download
        monkeypatch.setattr(hub, "snapshot_download", download)
        monkeypatch.setattr(retries, "_WAITS", (0, 0))
        yield statuses
        server.shutdown()


@pytest.mark.parametrize("revision", [None, COMMIT])
def test_a_rate_limit_is_waited_out(revision, limited_hub):
    limited_hub += [429, 429]
    assert (hub.fetch_metadata("a/b", revision) / "config.json").read_text() == "{}"
    assert not limited_hub


def test_weights_that_stay_limited_are_waited_for_once(limited_hub):
    checkpoint = Checkpoint.named(f"a/b@{COMMIT}")
    assert checkpoint.folder.name == COMMIT
    limited_hub += [429] * 6
    for _ in range(2):
        with pytest.raises(RefuteError, match="keeps limiting requests"):
            checkpoint.weights()
    assert len(limited_hub) == 3


def test_a_data_file_waits_out_a_rate_limit_too(limited_hub, settings):
    limited_hub += [429, 503]
    url, blob = (
        f"{hub.model_info.__self__.endpoint}/resolve/f.json",
        "9e26dfeeb6e641a33dae4961196235bdb965b21b",
    )
    assert harness.download(url, blob, settings, "--f=FILE").read_text() == "{}"


def test_a_rate_limit_that_does_not_end_is_named(limited_hub):
    limited_hub += [429] * 3
    with pytest.raises(RefuteError, match="keeps limiting requests"):
        hub.fetch_metadata("a/b", COMMIT)


def test_a_short_commit_finds_what_is_downloaded(limited_hub):
    folder = hub.fetch_metadata("a/b", COMMIT)
    limited_hub += [404]
    assert (hub.fetch_metadata("a/b", COMMIT[:7]), limited_hub) == (folder, [404])


@pytest.mark.parametrize(("mark", "efforts"), [("<|channel|>", ["high", "low"]), ("", ["own"] * 2)])
def test_harmony_reasons_as_the_authors_had_it(mark, efforts):
    backend = tiny.tokenizer()
    backend.chat_template = "{{ reasoning_effort | default('own') }} " + mark + tiny.CHAT_TEMPLATE
    from refute.harness.models.tokens import Tokenizer  # which imports transformers

    words = Tokenizer(backend)
    texts = map(words.decode, [*words.questions(["a"]), *words.prefills(["a"])])
    assert [text.split()[0] for text in texts] == efforts


def test_a_published_model_samples_as_the_authors_had_it(settings):
    """A nearly flat distribution gives far more than 50 first tokens, unless top_k is 50."""
    folder = tiny.save("m", initializer_range=0.01)

    def first_tokens(sampling):
        checkpoint = Checkpoint("m", folder, known=[KnownModel("m", "main", 3, sampling)])
        subject, seen = ModelSubject(checkpoint, settings), set()
        subject.runner.tokenizer.decode = lambda ids: seen.add(tuple(ids[:1])) or ""
        subject.answers(["a"] * 160, budget=1)
        return len(seen)

    assert first_tokens(GPT_OSS.sampling) > 80
    assert 10 < first_tokens(QWEN3_32B.sampling) <= 21  # and the prompt's own
    assert first_tokens({}) <= 2
    (folder / "generation_config.json").write_text('{"do_sample": true}')
    assert first_tokens({}) > 80
    (folder / "generation_config.json").write_text('{"do_sample": true, "top_k": 5}')
    assert 2 < first_tokens({}) <= 6
