import pytest
from support import REAL_DATA_DIRECTORY, requires_real_data, serve_directory

from siplab.data import published
from siplab.errors import MissingDependencyError
from siplab.io.downloads import compute_git_blob_hash

POSITIVES_PATH = "Yeast/dataset_yeast_gsp.fasta"
NEGATIVES_PATH = "Yeast/dataset_yeast_gsn.fasta"


@pytest.fixture(scope="module")
def server_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("server")
    (directory / "Yeast").mkdir()
    return directory


@pytest.fixture(scope="module")
def server_url(server_directory):
    with serve_directory(server_directory) as url:
        yield url


@pytest.fixture
def mock_benchmark(server_directory, server_url, empty_cache_directory, monkeypatch):
    """Replace the published files with a yeast benchmark of two proteins on a local server."""
    monkeypatch.setattr(published, "BASE_URL", server_url)
    for remote_path, content in ((POSITIVES_PATH, ">a\nMKV\n"), (NEGATIVES_PATH, ">b\nMKW\n")):
        path = server_directory / remote_path
        path.write_text(content)
        monkeypatch.setitem(published.BLOB_HASHES, remote_path, compute_git_blob_hash(path))


def test_load_yeast_downloads_benchmark(mock_benchmark):
    dataset = published.load_yeast()
    assert [protein.id for protein in dataset.proteins] == ["a", "b"]
    assert dataset.labels.tolist() == [1, 0]


def test_load_yeast_reuses_cached_files(mock_benchmark, server_directory):
    published.load_yeast()
    for remote_path in (POSITIVES_PATH, NEGATIVES_PATH):
        (server_directory / remote_path).unlink()
    assert len(published.load_yeast()) == 2


def test_file_with_mismatched_checksum_is_not_cached(mock_benchmark, server_directory, empty_cache_directory):
    path = server_directory / NEGATIVES_PATH
    path.write_text(">b\nMKY\n")
    with pytest.raises(MissingDependencyError, match=r"checksum differs.*SIPLAB_DATA"):
        published.load_yeast()
    assert not (empty_cache_directory / "downloads" / path.name).exists()


def test_download_succeeds_after_checksum_error(mock_benchmark, server_directory):
    path = server_directory / NEGATIVES_PATH
    valid_content = path.read_text()
    path.write_text(">b\nMKY\n")
    with pytest.raises(MissingDependencyError):
        published.load_yeast()
    path.write_text(valid_content)
    assert published.load_yeast().proteins[1].sequence == "MKW"


def test_load_human_raises_when_download_fails(mock_benchmark):
    with pytest.raises(MissingDependencyError, match="Could not download"):
        published.load_human()


@pytest.fixture(scope="module")
def real_datasets():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SIPLAB_DATA", str(REAL_DATA_DIRECTORY / "spar"))
        return {
            "yeast": published.load_yeast(),
            "yeast_clean": published.load_yeast_clean(),
            "human": published.load_human(negatives=REAL_DATA_DIRECTORY / "human_negatives_rebuilt.fasta.gz"),
        }


@requires_real_data
@pytest.mark.parametrize(
    ("dataset_name", "positive_count", "negative_count"),
    [("yeast", 710, 5511), ("yeast_clean", 710, 4338), ("human", 1441, 15625)],
)
def test_dataset_has_expected_class_counts(real_datasets, dataset_name, positive_count, negative_count):
    labels = real_datasets[dataset_name].labels
    assert labels.sum() == positive_count
    assert (labels == 0).sum() == negative_count


@requires_real_data
def test_human_dataset_is_renamed_when_negatives_are_replaced(real_datasets):
    assert real_datasets["human"].name == "human_other_negatives"
