import pandas
import pytest

from siplab.data.inputs import read_input

SEQUENCE = "M" + "KVLAWHEDRSTPQFYNCGI" * 2


@pytest.mark.parametrize("id_header", ["Protein_ID", "protein-id", " Protein  Id ", "#protein_id", "\ufeffProtein ID"])
def test_header_spelling_is_accepted_in_every_table_source(id_header):
    frame = pandas.DataFrame({id_header: ["kinase"], "Sequence": [SEQUENCE]})
    for source in (frame, frame.to_csv(index=False)):
        assert [record.id for record in read_input(source)] == ["kinase"]
