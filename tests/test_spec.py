from datetime import date

import pytest

from tests.support import docket_spec, write_spec
from timecut import InputError, load_spec
from timecut.kinds import kinds_of
from timecut.periods import Period


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (docket_spec(horizn="1 day"), "targets.settles: unknown key 'horizn'. Did you mean 'horizon'?"),
        (docket_spec(gate={"max_ec": 1}), "Did you mean 'max_ece'?"),
        (docket_spec(horizon="12 moons"), "is not a period"),
        (docket_spec(horizon=12), "is not a period"),
        (docket_spec(horizon=None), "horizon is required"),
        (docket_spec(model="logistc"), "Did you mean 'logistic'?"),
        (docket_spec(model="logistic", stated="p"), "stated or model, not both"),
        (docket_spec(band=[0.9, 0.1]), "two rising shares"),
        (docket_spec(cut="01/02/2020"), "write it as 2020-01-31"),
        (docket_spec(name="a/../b"), "cannot be a name"),
        (docket_spec(data={"recorded": {"curt": "x"}}), "Did you mean 'court'?"),
        (docket_spec(data={"cleared": {"court": " "}}), "needs a reason"),
        (docket_spec(data={"features": ["court", "court"]}), "twice"),
        (docket_spec(model="evidence", passages="claim"), "Name it only in passages"),
        (docket_spec(model="evidence", passages="facts", groups=["facts"]), "Name it only in passages"),
        ({"name": "a", "data": 3, "targets": {}}, "data"),
    ],
)
def test_a_mistake_names_its_key_and_remedy(keys, message):
    with pytest.raises(InputError) as caught:
        kinds_of(load_spec(keys, as_of="2020-01-01"))
    assert message in str(caught.value)


def test_overrides_replace_the_cut_the_as_of_date_and_the_model():
    keys = docket_spec(stated="vendor_chance")
    spec = load_spec(keys, cut="30 months ago", as_of="2021-03-04", models={"settles": "models:/mine/3"})
    assert (spec.cut, spec.data.as_of) == (Period(months=30), date(2021, 3, 4))
    assert (spec.targets["settles"].uri, spec.targets["settles"].stated) == ("models:/mine/3", None)
    assert keys == docket_spec(stated="vendor_chance")
    assert load_spec(spec) == spec


def test_paths_are_relative_to_the_spec(tmp_path):
    spec = load_spec(write_spec(tmp_path / "spec.toml", docket_spec()))
    assert spec.locate("a.csv") == str(tmp_path / "a.csv")
    assert spec.locate("sqlite:///a.db") == f"sqlite:///{tmp_path / 'a.db'}"
    assert spec.home == tmp_path.resolve() / ".timecut"


def test_what_is_stored_of_a_spec_holds_no_secret():
    keys = docket_spec(data={"path": "postgresql://ann:hunter2@db/cases"}) | {
        "alerts": {"notify": ["json://h/hunter2"]}
    }
    assert "hunter2" not in load_spec(keys).shareable()


@pytest.mark.parametrize(("line", "message"), [("cut = ", "line 2"), (r'path = "C:\Users\a.csv"', "Windows path")])
def test_broken_toml_names_its_line_or_cause(tmp_path, line, message):
    (tmp_path / "spec.toml").write_text(f'name = "a"\n{line}\n')
    with pytest.raises(InputError, match=message):
        load_spec(tmp_path / "spec.toml")
