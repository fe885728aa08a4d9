import pytest

from sklearn_nmfdnn.dynamics import regulator_mask


def test_lists_for_all_targets_and_for_one_add_up_at_every_delay():
    mask = regulator_mask("abc", 2, allowed={"*": ["a"], "b": ["c"]}, excluded={"c": "a"})
    assert mask.astype(int).tolist() == [[1, 0, 0] * 2, [1, 0, 1] * 2, [0, 0, 0] * 2]


def test_no_knowledge_allows_everything():
    assert regulator_mask("ab").all()


def test_unmeasured_genes_are_reported_and_skipped():
    with pytest.warns(UserWarning, match="Skipped in allowed, as not measured: z, y"):
        mask = regulator_mask("ab", allowed={"*": ["a", "y"], "z": ["b"]})
    assert mask.astype(int).tolist() == [[1, 0], [1, 0]]


def test_a_target_whose_regulators_are_all_unmeasured_gets_none():
    with pytest.warns(UserWarning, match="Did you mean 'b'"):
        assert regulator_mask("ab", allowed={"a": ["B"]}).astype(int).tolist() == [[0, 0], [1, 1]]


def test_a_list_that_would_leave_no_gene_a_regulator_is_refused():
    with pytest.raises(ValueError, match="allowed names 'ENSG01'"):
        regulator_mask("ab", allowed=["ENSG01"])
