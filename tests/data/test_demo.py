from siplab.demo import DEMO_DIRECTORY

MAX_DEMO_BYTES = 5e6


def test_demo_has_documented_class_counts(demo_dataset):
    assert len(demo_dataset) == 1200
    assert demo_dataset.labels.sum() == 300


def test_demo_has_documented_length_range(demo_dataset):
    assert all(50 <= len(protein.sequence) <= 400 for protein in demo_dataset.proteins)


def test_every_demo_protein_has_pssm(demo_dataset):
    assert all(protein.pssm.shape == (len(protein.sequence), 20) for protein in demo_dataset.proteins)


def test_demo_files_are_below_size_limit():
    assert sum(path.stat().st_size for path in DEMO_DIRECTORY.iterdir()) < MAX_DEMO_BYTES
