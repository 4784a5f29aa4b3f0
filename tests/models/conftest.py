import pytest

from huq_utils import load_dataset
from huq_utils.models import TextClassifier, load_encoder, load_model


@pytest.fixture(scope="session")
def comments():
    rows = load_dataset("sample").train.head(96)
    return rows["text"].tolist(), rows["label"].to_numpy()


@pytest.fixture
def load_saved():
    def load(folder, **options):
        files = {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}
        return load_model(files, **options)

    return load


@pytest.fixture
def tiny(comments):
    def build(kind=TextClassifier, seed=0, **options):
        return kind(load_encoder("tiny", texts=comments[0], seed=seed), 2, seed=seed, **options)

    return build
