import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from siplab.labeling.comments.annotation import CommentClass, parse_subunit_comment

STATED_COMMENTS = [
    "Homodimer.",
    "SUBUNIT: Homo- and heterooligomer. {ECO:0000269|PubMed:1}.",
    "Self-associates (PubMed:1). Binds XYZ2 (By similarity). {ECO:0000250, ECO:0000269|PubMed:1}.",
    "Interacts with XYZ2, XYZ3 and itself.",
    "Binds DNA as a homodimer.",
    "Homodimer. Binds XYZ2 (By similarity). {ECO:0000250, ECO:0000269|PubMed:1}.",
    "Homotrimer; may also bind XYZ2.",
    "Does not bind XYZ2 but forms homodimers.",
    "Does not require zinc to homodimerize.",
    "Two XYZ2 chains bind one ABC1 homodimer.",
    "Interacts (homodimeric form) with XYZ2.",
    "Interacts with XYZ2 and forms homotetramers.",
    "[Isoform 2]: Homodimer.",
    "Tetramer of four identical subunits.",
    "Heterodimer or homodimer.",
    "Homo/heterodimer.",
    "Binding of zinc has no effect on homodimerization.",
    "SUBUNIT: Binds XYZ2. {ECO:0000250}.; SUBUNIT: Homodimer. {ECO:0000269|PubMed:1}.",
]
UNCERTAIN_COMMENTS = [
    "Homodimer (By similarity). Binds XYZ2 (PubMed:1). {ECO:0000250, ECO:0000269|PubMed:1}.",
    "Homodimer; disulfide-linked (Probable).",
    "Homodimer. {ECO:0000250|UniProtKB:P00001}.",
    "Homodimer. {ECO:0000256|ARBA:ARBA00000001}.",
    "Homodimer. {ECO:0000305|PubMed:1}.",
    "May form homooctamers.",
    "Forms dimers.",
    "Oligomer of 18 subunits in three rings.",
    "Nonamer of 9 subunits that lie in a circle.",
    "Part of the ABC1-XYZ2 machine. Makes a pentameric ring that binds XYZ2.",
    "Assembles into an icosahedral shell.",
    "Forms long polymers in vitro.",
    "Polymerizes when GTP is bound.",
    "Forms helical filaments.",
    "Monomer, though it can make trimers.",
    "Mainly monomeric.",
    "Monomer in the absence of zinc.",
    "Cross-linked to itself or to XYZ2.",
    "Binds DNA as a dimer and forms heterodimers with XYZ2.",
    "Dimer of dimers.",
    "Trimer of heterodimers, each of an alpha and a beta chain.",
    "Octamer of two different chains, alpha and beta.",
    "Heterohexamer with XYZ2.",
    "Trimer of alpha and beta chains (AAA, AAB or BBB).",
    "Three heterodimers make the enzyme.",
    "Oligomeric complex of the long and short forms of ABC1.",
    "The complex exists as a monomer or a dimer.",
    "Oligomer of unknown size (PubMed:1, PubMed:2).",
    "The heterodimers line up to form protofilaments.",
    "Forms a 2:2 complex with XYZ2.",
    "Forms a trimer with a mass of 90 kDa.",
    "Oligomer of 300 kDa, held by disulfide bonds.",
    "3 ABC1 subunits join one XYZ2 subunit.",
    "Has at least two heavy chains.",
    "Homotrimer (Possible).",
    "Binds XYZ2; this enhances XYZ2 activity and self-association.",
    "The 12 subunits form a ball.",
    "Makes a 24-polypeptide core.",
    "Binds membranes and forms pores.",
    "The core consists of 2 alpha, 1 beta and 1 omega subunit.",
    "Forms a 24-mer.",
    "The cytoplasmic domain forms a stable trimer.",
    "Tetramer of two alpha and two beta chains.",
    "Part of a complex of two copies of ABC1 and one XYZ2.",
    "Has the subunits a(1), b(2) and c(10-14).",
    "Interacts with XYZ2 and ABC1.",
    "Interacts with XYZ2, which prevents ABC1 oligomerization.",
    "Homodimers may form, but are unstable.",
    "Homodimer. Binds XYZ2 (By similarity). Binds XYZ3 (PubMed:1). {ECO:0000250, ECO:0000269|PubMed:1}.",
    "SUBUNIT: Homodimer. {ECO:0000250}.; SUBUNIT: Binds XYZ2. {ECO:0000269|PubMed:1}.",
]
MONOMER_COMMENTS = [
    "Monomer.",
    "SUBUNIT: Monomer. Interacts with XYZ2. {ECO:0000269|PubMed:1}.",
    "Monomeric in solution.",
    "Binds DNA as a monomer.",
    "The enzyme is a monomer.",
    "Monomer; does not form homodimers.",
    "Monomer. Interacts with the XYZ2 homodimer.",
]
UNRELATED_COMMENTS = [
    "",
    "Heterodimer with XYZ2.",
    "Dimer of an alpha chain and a beta chain.",
    "Monomer (By similarity).",
    "Monomer. {ECO:0000255|HAMAP-Rule:MF_00001}.",
    "Binds monomeric actin.",
    "Interacts with XYZ2 monomers.",
    "The complex exists as a monomer.",
    "Heterotetramer of ABC1, XYZ2, XYZ3 and XYZ4.",
    "Interacts with XYZ2 tetramers.",
    "Binds actin filaments.",
    "Promotes actin polymerization.",
    "Does not form filaments.",
    "Interacts with RNA polymerase.",
    "Forms a complex with a RING domain.",
    "Component of the heptameric XYZ complex.",
    "Forms trimers with XYZ2 and XYZ3.",
    "Part of a complex of one ABC1 and two copies of XYZ2.",
    "Does not form homodimers.",
    "Unable to self-associate.",
    "Homodimers were not detected.",
    "Interacts with the XYZ2 homodimer.",
    "Interacts with homodimeric XYZ2.",
    "Homodimeric XYZ2 binds ABC1.",
    "Interacts with a kinesin homodimer.",
    "Interacts with XYZ2; this blocks homodimerization of XYZ2.",
    "The XYZ complex is a homodimer.",
    "Does not bind XYZ2 by itself.",
    "Takes part in homotypic vacuole fusion.",
    "Binds RNA homopolymers.",
    "Binds its homolog XYZ2.",
]
COMMENTS_BY_CLASS = {
    CommentClass.NONE: UNRELATED_COMMENTS,
    CommentClass.MONOMER: MONOMER_COMMENTS,
    CommentClass.UNCERTAIN: UNCERTAIN_COMMENTS,
    CommentClass.STATED: STATED_COMMENTS,
}
CLASSIFICATION_CASES = [
    (comment, comment_class) for comment_class, comments in COMMENTS_BY_CLASS.items() for comment in comments
]
COMMENTS_WITHOUT_EVIDENCE_CODES = [comment for comment, _ in CLASSIFICATION_CASES if not comment.endswith("}.")]
COMMENT_TOKENS = " ".join(STATED_COMMENTS + UNRELATED_COMMENTS).split()


@pytest.mark.parametrize(("comment", "expected_class"), CLASSIFICATION_CASES)
def test_parser_classifies_comment(comment, expected_class):
    assert parse_subunit_comment(comment, ["Abc1"]).verdict is expected_class


@pytest.mark.parametrize(
    ("comment", "expected_count"),
    [
        ("Monomer.", 1),
        ("Homodimer. Self-associates.", 2),
        ("Homo- and heterotrimer.", 3),
        ("Homotetramerizes.", 4),
        ("Homotetramer; dimer of dimers.", 4),
        ("Tetramer of four identical subunits.", 4),
        ("Homohexamer formed of two homotrimers.", 6),
        ("Homohexamer; ATP induces oligomerization.", 6),
        ("Homooctamer of 4 homodimers.", 8),
        ("Homododecamer.", 12),
        ("Homotetradecamer.", 14),
        ("Homooligomer of 24 subunits.", 24),
        ("Homo 60-mer.", 60),
        ("Homotrimer. Interacts with the XYZ2 homodimer.", 3),
        ("Homodimer. Does not form homotetramers.", 2),
        ("Homodimer. Heterotetramer with XYZ2.", 2),
        ("Homodimer or homotetramer.", 0),
        ("Homodimer and homooligomer.", 0),
        ("Homodimer or higher oligomer.", 0),
        ("Homodimer; may form homohexamers.", 0),
        ("Homodimer. The dimers assemble into tetramers.", 0),
        ("Homooligomer; tetramer of homodimers.", 0),
        ("Homodimer. Polymerizes when GTP is bound.", 0),
        ("Self-associates.", 0),
        ("Homodimer (By similarity).", 0),
    ],
)
def test_parser_extracts_subunit_count(comment, expected_count):
    assert parse_subunit_comment(comment, ["ABC1"]).subunits == expected_count


@pytest.mark.parametrize(
    ("comment", "is_also_monomer"),
    [
        ("Monomer and homodimer.", True),
        ("Homodimer and monomer.", True),
        ("Homodimer; becomes monomeric upon activation.", True),
        ("Homodimer. Monomer (By similarity).", True),
        ("Homodimer; each monomer binds one zinc ion.", False),
        ("Homodimer. Binds XYZ2 monomers.", False),
    ],
)
def test_parser_detects_monomeric_form_of_oligomer(comment, is_also_monomer):
    annotation = parse_subunit_comment(comment, ["ABC1"])
    assert annotation.verdict is CommentClass.STATED
    assert annotation.is_also_monomer is is_also_monomer


@pytest.mark.parametrize(
    ("gene_names", "expected_class"),
    [(["ABC1"], CommentClass.STATED), (["XYZ2"], CommentClass.NONE), ([], CommentClass.UNCERTAIN)],
)
def test_gene_names_determine_referent_of_homodimer(gene_names, expected_class):
    comment = "Part of a complex composed of one ABC1 homodimer and XYZ2."
    assert parse_subunit_comment(comment, gene_names).verdict is expected_class


def test_sentence_includes_evidence_codes():
    annotation = parse_subunit_comment("SUBUNIT: Binds XYZ2. Homodimer. {ECO:0000250|UniProtKB:P00001}.")
    assert annotation.sentence == "Homodimer. {ECO:0000250}"


@settings(max_examples=150)
@given(st.lists(st.sampled_from(COMMENT_TOKENS) | st.text(max_size=4), max_size=25))
def test_predicted_comment_is_never_classified_as_stated(tokens):
    comment = " ".join(token for token in tokens if "ECO" not in token and "SUBUNIT" not in token)
    assert parse_subunit_comment(comment + " {ECO:0000255}.").verdict <= CommentClass.UNCERTAIN


@settings(max_examples=100)
@given(st.lists(st.sampled_from(COMMENTS_WITHOUT_EVIDENCE_CODES), min_size=1))
def test_comment_class_is_maximum_over_sentences(sentences):
    expected_class = max(parse_subunit_comment(sentence, ["ABC1"]).verdict for sentence in sentences)
    assert parse_subunit_comment(" ".join(sentences), ["ABC1"]).verdict is expected_class
