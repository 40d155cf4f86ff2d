import h5py
import numpy as np
import pytest

from siplab.data.proteins import Protein
from siplab.errors import InputError
from siplab.features import Precomputed, precomputed

VECTORS = [[1, 2], [3, 4]]


def read_vectors(path, *protein_ids):
    """Return the vectors in `path` of proteins with the given IDs and pairwise different sequences."""
    proteins = [Protein(protein_id, "MK" * repeat_count) for repeat_count, protein_id in enumerate(protein_ids, 1)]
    return Precomputed(str(path)).transform(proteins).tolist()


def write_hdf5(directory, arrays, original_ids=()):
    path = directory / "vectors.h5"
    with h5py.File(path, "w") as file:
        file.update(arrays)
        for key, original_id in zip(arrays, original_ids, strict=False):
            file[key].attrs["original_id"] = original_id
    return path


def write_npz(directory, arrays):
    path = directory / "vectors.npz"
    np.savez(path, **arrays)
    return path


@pytest.fixture
def accession_file(tmp_path):
    return write_hdf5(tmp_path, {"P1": np.float16([1, 2]), "sp|P2|B": [3, 4], "P3": VECTORS})


@pytest.fixture
def original_id_file(tmp_path):
    return write_hdf5(tmp_path, {"0": [3, 4], "1": [1, 2], "2": [5, 6]}, ["1", np.bytes_("0"), "other"])


def test_vector_is_matched_by_accession(accession_file):
    assert read_vectors(accession_file, "P2", "sp|P1|A") == [[3, 4], [1, 2]]


def test_transform_raises_when_array_is_not_vector(accession_file):
    with pytest.raises(InputError, match=r"got shape \(2, 2\)"):
        read_vectors(accession_file, "P3")


def test_transform_raises_when_id_is_missing(accession_file):
    with pytest.raises(InputError, match="no vector for 'P4'"):
        read_vectors(accession_file, "P4")


@pytest.mark.parametrize(
    ("invalid_vector", "message"),
    [([1, 2, 3], r"expected shape \(2,\) for the vector 'b'.*got \(3,\)"), ([1, np.nan], "finite values for 'b'")],
)
def test_transform_raises_when_vector_is_invalid(tmp_path, invalid_vector, message):
    with pytest.raises(InputError, match=message):
        read_vectors(write_npz(tmp_path, {"a": [1, 2], "b": invalid_vector}), "a", "b")


def test_vector_is_matched_by_original_id(original_id_file):
    assert read_vectors(original_id_file, "0", "1") == VECTORS


def test_array_key_is_ignored_when_original_id_is_set(original_id_file):
    with pytest.raises(InputError, match="no vector for '2'"):
        read_vectors(original_id_file, "2")


@pytest.mark.parametrize("write_file", [write_hdf5, write_npz])
@pytest.mark.parametrize(
    "arrays",
    [
        pytest.param({"NP_1.1 a protein": [1, 2], "sp|P2|B Na+/K+ pump": [3, 4]}, id="full_headers"),
        pytest.param({"NP_1_1": [[1, 2]], "P2": [[3, 4]]}, id="single_row_matrices"),
        pytest.param({"ids": np.bytes_(["P2", "NP_1.1"]), "embeddings": VECTORS[::-1]}, id="id_array"),
    ],
)
def test_transform_reads_third_party_layout(tmp_path, arrays, write_file):
    assert read_vectors(write_file(tmp_path, arrays), "NP_1.1", "P2") == VECTORS


@pytest.mark.parametrize(
    ("protein_ids", "message"),
    [
        (["NP_1"], "matches 'NP_1.1' and 'NP_1.2'"),
        (["genes"], "most similar id is 'gene'"),
        (["gene.1", "gene.2"], "both match the vector 'gene'"),
        (["x"], "different vectors"),
    ],
)
def test_transform_raises_when_match_is_ambiguous(tmp_path, protein_ids, message):
    arrays = {"0": [1], "1": [2], "2": [3], "3": [4], "4": [5]}
    path = write_hdf5(tmp_path, arrays, ["NP_1.1", "NP_1.2", "gene", "x", "x"])
    with pytest.raises(InputError, match=message):
        read_vectors(path, *protein_ids)


def test_transform_raises_when_file_has_two_matrices(tmp_path):
    path = write_npz(tmp_path, {"ids": ["a", "b"], "first": VECTORS, "second": VECTORS})
    with pytest.raises(InputError, match=r"'second' of shape \(2, 2\)"):
        read_vectors(path, "a")


def test_catalog_is_not_stored_on_instance(accession_file):
    feature = Precomputed(str(accession_file))
    feature.transform([Protein("P1", "M")])
    assert vars(feature).keys() == {"path", "n_features_out_"}


def test_catalog_is_shared_between_instances(accession_file, monkeypatch):
    read_vectors(accession_file, "P1")
    monkeypatch.delattr(precomputed, "_read_hdf5_ids")
    assert read_vectors(accession_file, "P2") == [[3, 4]]


def test_catalog_is_rebuilt_when_file_changes(tmp_path):
    read_vectors(write_npz(tmp_path, {"a": [1, 2]}), "a")
    assert read_vectors(write_npz(tmp_path, {"a": [1, 2], "b": [3, 4]}), "b") == [[3, 4]]
