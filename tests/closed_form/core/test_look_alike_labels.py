"""Labels in `by=` that a reader could not tell apart must not become two groups."""

import pytest

import closed_form as cf

PRIOR = cf.GammaPoissonModel(shape=1, rate=1)


@pytest.mark.parametrize(
    ("first", "second", "shown"),
    [
        ("Oslo", "oslo", "'Oslo' and 'oslo'"),
        ("New York", "New  York ", "'New York' and 'New  York '"),
        ("a b", "a\xa0b", r"'a b' and 'a\xa0b'"),
        ("a", "\ufeffa", r"'a' and '\ufeffa'"),
        ("Malm\xf6", "Malmo\u0308", r"'Malm\xf6' and 'Malmo\u0308'"),
    ],
)
def test_the_pair_is_named(first, second, shown):
    with pytest.raises(ValueError, match="differ only in") as raised:
        PRIOR.update([1, 2, 3], by=[first, "other", second])
    assert shown in str(raised.value)


def test_labels_that_differ_in_an_accent_are_two_groups():
    assert PRIOR.update([1, 2], by=["Malmo", "Malm\xf6"]).shape.tolist() == [2, 3]
