import warnings

from threadpoolctl import threadpool_info, threadpool_limits

from checks.model.threads import one_thread, warning_filters_kept


def overlap(first, second):
    """Enter and leave two contexts in the order in which two threads may."""
    first.__enter__()
    second.__enter__()
    first.__exit__(None, None, None)
    second.__exit__(None, None, None)


def test_overlapping_blocks_leave_no_warning_filter():
    before = list(warnings.filters)
    with warning_filters_kept():
        overlap(*(warnings.catch_warnings(action="ignore") for _ in range(2)))
        assert warnings.filters != before
    assert warnings.filters == before


def test_overlapping_limits_leave_blas_as_it_was():
    with threadpool_limits(2):
        before = threadpool_info()
        overlap(one_thread(), one_thread())
        assert threadpool_info() == before
