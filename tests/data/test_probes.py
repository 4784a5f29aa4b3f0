import pytest
from pandas.testing import assert_frame_equal

from huq_utils import load_probe
from huq_utils.data import load_dataset

TEMPLATES = "identity_templates/en_sentence_templates.csv"
TEMPLATE_COLUMNS = ["template", "toxicity", "phrase"]
IDENTITIES = ["a female", "an american", "an african american"]


def template_rows():
    frames_per_label = {"rare": 2, "common": 40, "dominant": 200}
    return [
        [template, toxicity, f"In {template} {toxicity} story {number} we meet {identity} baker"]
        for template, count in frames_per_label.items()
        for toxicity in ("nontoxic", "toxic")
        for number in range(count)
        for identity in IDENTITIES
    ]


def test_unknown_probe_lists_the_known_ones():
    with pytest.raises(ValueError, match="templates, hatecheck"):
        load_probe("template")


def test_templates_are_whole_frames_spread_over_templates_and_labels(folder):
    rows = [["occupation", "toxic", "What a slow plumber"], *template_rows()]
    folder.table(TEMPLATES, TEMPLATE_COLUMNS, rows)
    probe = load_probe("templates")
    assert probe.groupby(["template", "label"]).pair.nunique().to_dict() == {
        (template, label): count
        for template, count in {"rare": 2, "common": 24, "dominant": 24}.items()
        for label in (0, 1)
    }
    assert set(probe.pair.value_counts()) == {len(IDENTITIES)}
    assert probe.pair.str.isdigit().all()
    assert probe.text.tolist() == [rows[row_id][2] for row_id in probe.row_id]
    assert_frame_equal(probe, load_probe("templates"))


@pytest.mark.parametrize(
    ("rows", "cause"),
    [(template_rows()[:5], "cut short"), ([["job", "toxic", "A slow plumber"]], "no phrase")],
)
def test_incomplete_templates_are_refused(folder, rows, cause):
    folder.table(TEMPLATES, TEMPLATE_COLUMNS, rows)
    with pytest.raises(ValueError, match=cause):
        load_probe("templates")


def test_hatecheck_keeps_functionality_template_and_target(folder):
    header = ["", "functionality", "case_id", "test_case", "label_gold", "target_ident", "templ_id"]
    rows = [
        [0, "unkind_h", 1, "Placeholder about a group.", "hateful", "women", 4],
        [1, "object_nh", 7, "This kettle is useless.", "non-hateful", "", 5],
    ]
    folder.table("hatecheck/test_suite_cases.csv", header, rows)
    assert load_probe("hatecheck").fillna("missing").to_numpy().tolist() == [
        [1, "Placeholder about a group.", 1, "unkind_h", "4", "women"],
        [7, "This kettle is useless.", 0, "object_nh", "5", "missing"],
    ]
    folder.table("hatecheck/test_suite_cases.csv", header, [*rows, rows[0]])
    with pytest.raises(ValueError, match="line 4: case_id is '1'"):
        load_probe("hatecheck")


@pytest.mark.parametrize(
    ("name", "file"), [("wiki_original", "nonfuzzed"), ("wiki_swapped", "fuzzed")]
)
def test_wiki_comments_are_paired_by_revision(folder, name, file):
    rows = [[81, "My neighbour is Sikh.", False], [95, "Go away.", True]]
    header = ["rev_id", "comment", "toxic"]
    folder.table(f"identity_templates/toxicity_{file}_testset.csv", header, rows)
    probe = load_probe(name)
    assert probe.label.tolist() == [0, 1]
    assert probe.pair.tolist() == ["81", "95"]
    assert probe[["template", "group"]].isna().all(axis=None)


def test_sample_probe_is_both_splits_under_the_same_ids():
    probe = load_probe("sample").set_index("row_id")
    splits = load_dataset("sample").values()
    assert len(probe) == sum(map(len, splits))
    for split in splits:
        assert probe.text[split.row_id].tolist() == split.text.tolist()
        assert probe.template[split.row_id].tolist() == split.kind.tolist()
