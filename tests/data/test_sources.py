import gzip
import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from huq_utils import load_probe
from huq_utils.data import DATASETS, PROBES, DataUnavailableError, load_dataset, sources
from huq_utils.data.catalogue import DatasetInfo
from huq_utils.data.parsers import labelled_table
from huq_utils.data.sources import SOURCES, Source
from huq_utils.experiments import plan_runs
from huq_utils.files import cache_dir

TWEETS = "twitter/labeled_data.csv"
TREES = "sst5/trainDevTestTrees_PTB.zip"
REVIEWS = "amazon/reviews_Musical_Instruments_5.json.gz"
PAGE = b"<!DOCTYPE html><title>Please log in</title>"


def tweet_file(text):
    return f"count,hate_speech,offensive_language,neither,class,tweet\n3,0,0,3,2,{text}\n".encode()


def loaded_tweet():
    return load_dataset("twitter").train.text[0]


def cached_files():
    return [path for path in cache_dir().rglob("*") if path.is_file()]


@pytest.fixture
def upstream(offline, monkeypatch):
    """A loopback server that takes the place of every publisher."""
    reply = SimpleNamespace(body=b"", status=200, missing_bytes=0, stall=False, requests=0)
    finished = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            reply.requests += 1
            if reply.stall:
                finished.wait(10)
                return
            self.send_response(503 if self.path.endswith("/down") else reply.status)
            self.send_header("Content-Length", str(len(reply.body) + reply.missing_bytes))
            self.end_headers()
            self.wfile.write(reply.body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        reply.url = f"http://127.0.0.1:{server.server_port}/file"
        for name, source in SOURCES.items():
            if source.url:
                monkeypatch.setitem(SOURCES, name, Source(url=reply.url))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HUQ_OFFLINE")
        yield reply
        finished.set()
        server.shutdown()


def test_lookup_order_is_own_folder_then_cache_then_upstream(folder, upstream):
    upstream.body = tweet_file("downloaded")
    assert loaded_tweet() == "downloaded"
    assert cached_files() == [cache_dir() / "data" / TWEETS]
    upstream.body = tweet_file("changed since")
    assert loaded_tweet() == "downloaded"
    folder.raw(TWEETS, tweet_file("own"))
    assert loaded_tweet() == "own"
    assert upstream.requests == 1


def test_download_shows_progress_and_is_held_to_its_checksum(upstream, monkeypatch, capsys):
    genuine = tweet_file("genuine")
    monkeypatch.setitem(SOURCES, TWEETS, Source(upstream.url, hashlib.sha256(genuine).hexdigest()))
    upstream.body = tweet_file("altered")
    with pytest.raises(DataUnavailableError, match="its checksum is"):
        loaded_tweet()
    assert cached_files() == []
    upstream.body = genuine
    assert loaded_tweet() == "genuine"
    assert "100%" in capsys.readouterr().err


def test_downloaded_archive_is_not_extracted(folder, upstream):
    archive = folder.zipped_trees(train="(3 Warm)", dev="(1 Cold)")
    upstream.body = archive.read_bytes()
    archive.unlink()
    assert load_dataset("sst5").test.text.tolist() == ["Cold"]
    assert cached_files() == [cache_dir() / "data" / TREES]


@pytest.mark.parametrize(
    ("name", "file", "fault"),
    [
        ("twitter", TWEETS, {"body": tweet_file("hello"), "missing_bytes": 100}),
        ("twitter", TWEETS, {"body": tweet_file("hello"), "status": 401}),
        ("twitter", TWEETS, {"status": 404}),
        ("twitter", TWEETS, {"body": b""}),
        ("twitter", TWEETS, {"body": PAGE}),
        ("sst5", TREES, {"body": PAGE}),
        ("amazon_instruments", REVIEWS, {"body": PAGE}),
        ("amazon_instruments", REVIEWS, {"body": gzip.compress(b"\n" * 99)[:-9]}),
    ],
)
def test_broken_download_leaves_nothing_and_says_what_to_do(upstream, name, file, fault):
    vars(upstream).update(fault)
    with pytest.raises(DataUnavailableError, match="the download failed") as raised:
        load_dataset(name)
    assert cached_files() == []
    assert upstream.url in str(raised.value)
    assert str(cache_dir() / "data" / file) in str(raised.value)


def test_a_mirror_is_tried_when_the_publisher_is_down(upstream, monkeypatch):
    monkeypatch.setitem(SOURCES, TWEETS, Source(f"{upstream.url}/down", mirrors=[upstream.url]))
    upstream.body = PAGE
    with pytest.raises(DataUnavailableError, match=r"503.*; then what arrived(.|\n)*down or http"):
        loaded_tweet()
    upstream.body = tweet_file("mirrored")
    assert loaded_tweet() == "mirrored"


def test_one_catalogue_entry_adds_a_data_set(upstream, monkeypatch):
    rows = "".join(f"post {number},{['ham', 'spam'][number % 2]}\n" for number in range(100))
    upstream.body = f"body,kind\n{rows}".encode()
    entry = DatasetInfo(
        "Forum",
        ("fine", "spam"),
        (),
        "CC0 1.0",
        files={"forum/posts.csv": labelled_table("body", "kind", ["ham", "spam"])},
        sources={"forum/posts.csv": Source(upstream.url)},
        test_share=0.2,
    )
    monkeypatch.setitem(DATASETS, "forum", entry)
    forum = load_dataset("forum")
    assert (len(forum.train), forum.test.label.value_counts().tolist()) == (80, [10, 10])
    assert (forum.train.label == forum.train.row_id % 2).all()
    (run,) = plan_runs("laptop", ["forum"], [0])
    assert run.dataset == "forum"


def test_silent_server_times_out(upstream, monkeypatch):
    monkeypatch.setattr(sources, "TIMEOUT_SECONDS", 0.1)
    upstream.stall = True
    with pytest.raises(DataUnavailableError, match="timed out"):
        loaded_tweet()
    assert cached_files() == []


def test_offline_makes_no_request(upstream, monkeypatch):
    monkeypatch.setenv("HUQ_OFFLINE", "1")
    with pytest.raises(DataUnavailableError, match="HUQ_OFFLINE"):
        loaded_tweet()
    assert upstream.requests == 0


@pytest.mark.parametrize(
    ("name", "advice"),
    [("jigsaw", "Log in at"), ("implicit_hate", "survey"), ("jigsaw_sample", "stand-in")],
)
def test_gated_sets_are_never_downloaded(upstream, name, advice):
    with pytest.raises(DataUnavailableError, match=advice):
        load_dataset(name)
    assert upstream.requests == 0


@pytest.mark.parametrize("name", [name for name in [*DATASETS, *PROBES] if name != "sample"])
def test_every_missing_file_says_where_from_and_where_to(folder, name):
    with pytest.raises(DataUnavailableError, match=r"https?://") as raised:
        (load_dataset if name in DATASETS else load_probe)(name)
    assert str(folder.root) in str(raised.value)


def test_newsgroups_names_a_second_place(folder):
    with pytest.raises(DataUnavailableError, match=r"(?s)figshare.*403.*qwone\.com"):
        load_dataset("newsgroups")


def test_mistyped_data_folder_is_an_error(upstream, tmp_path, monkeypatch):
    monkeypatch.setenv("HUQ_DATA_DIR", str(tmp_path / "tpyo"))
    with pytest.raises(DataUnavailableError, match="tpyo, which is not a folder"):
        loaded_tweet()
    assert upstream.requests == 0
