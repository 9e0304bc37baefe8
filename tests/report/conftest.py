import pytest

from tests.report.pages import customers, hostile, report


@pytest.fixture(scope="session")
def churn_page(tmp_path_factory):
    return report(tmp_path_factory.mktemp("churn"), customers())


@pytest.fixture(scope="session")
def hostile_page(tmp_path_factory):
    table = hostile()
    kinds = {"W" * 5000: "category"}
    return report(tmp_path_factory.mktemp("hostile"), table, classic=True, alpha=0, columns=kinds)
