"""Every count in the opening of an audit, a search or a comparison is in that page's tables."""

from openings import counts_in, missing_counts


def test_a_count_is_found_only_as_the_same_pair():
    said = "It let in 3 of 1,200 (0.25%) on “cam 7”, from 45 people, at most 5%."
    assert counts_in(said) == {(3, 1200), (45,)}
    assert not missing_counts(said, "0.25% (3/1200) | 45 subjects")
    assert missing_counts(said, "(3/45) | (4/1200)") == [(3, 1200)]
