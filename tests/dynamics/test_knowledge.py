import pytest

from sklearn_nmfdnn.dynamics import regulator_mask


def test_lists_for_all_targets_and_for_one_add_up_at_every_delay():
    mask = regulator_mask("abc", 2, allowed={"*": ["a"], "b": ["c"]}, excluded={"c": "a"})
    assert mask.astype(int).tolist() == [[1, 0, 0] * 2, [1, 0, 1] * 2, [0, 0, 0] * 2]


def test_no_knowledge_allows_everything():
    assert regulator_mask("ab").all()


@pytest.mark.parametrize("allowed", [{"z": ["a"]}, {"a": ["z"]}, ["z"]])
def test_an_unknown_name_is_refused(allowed):
    with pytest.raises(ValueError, match="allowed names 'z'"):
        regulator_mask("ab", allowed=allowed)
