"""`evolve --mode rules`: its optimiser, its starts, and what a run leaves."""

import csv
import re
from pathlib import Path

import pytest
from support.cli import TWO_PATHS, neatmp
from support.evolution import evolve, record_of

from neatmp._errors import InputError, Warnings
from neatmp._evolution import evolving
from neatmp._evolution.checkpoint import Settled
from neatmp._evolution.settings import load_settings
from neatmp._progmp import check
from neatmp._rule_space import RuleBreeder
from neatmp._search import Search
from neatmp.translator.rules import RuleSet, rules_in

STORED = Path(__file__).parents[1] / "fixtures/v1/rules.progmp"
RULES = {"mode": "rules", "objective": None, "engine": None, "population": 4, "generations": 2, "reference": "min_rtt"}


@pytest.fixture(autouse=True)
def _workspace(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "net.toml").write_text(TWO_PATHS)


def blueprint(**flags):
    settings = load_settings(None, {"scenarios": "net.toml", "mode": "rules"} | flags)
    return evolving._prepare(settings, None, Settled(), None, Warnings(quiet=True), False).blueprint


def test_every_offspring_compiles_and_reads_back_from_its_program():
    made = blueprint(inputs=["signal_fall", "fastest_rtt_ms", "room=s.CWND - s.QUEUED; limit=10"])
    breeder, rules = RuleBreeder(made.space, 1), made.space.first
    for _ in range(60):
        rules = breeder.mutated(breeder.crossed(rules, breeder.fresh()))
        source = made.program(rules.to_text()).source
        check(source)
        assert rules_in(source, made.model, Path()) == rules
        assert len(re.findall(r"// rule \d", source)) <= 8


def test_the_search_finds_the_one_rule_that_pays_and_keeps_no_other():
    space = blueprint(start="empty").space

    def score(text):
        return 1 + 0.1 * bool(re.search(r"^wait: .*queue_ms", text, re.MULTILINE))

    search = Search("genetic", space, Warnings())
    for _ in range(25):
        search.tell(list(map(score, search.ask())))
    [rule] = RuleSet.from_text(search.favourite, space.vocabulary).rules
    assert (rule.action, [term.name for term in rule.terms]) == ("wait", ["queue_ms"])


def test_one_lucky_generation_does_not_take_the_lead():
    search = Search("genetic", blueprint().space, Warnings())
    first, *others = search.ask()
    search.tell([1] + [1.06] * len(others))
    for _ in range(4):
        search.tell([1 if text == first else 0.97 for text in search.ask()])
    assert search.favourite == first


def test_a_run_gives_rules_their_sizes_and_a_report_and_resumes_alike(tmp_path):
    flags = RULES | {"start": "ecf", "floor": 0}
    finished = evolve(tmp_path, out="whole", report=True, **flags | {"generations": 3})
    evolve(tmp_path, **flags)
    evolve(tmp_path, "--resume", **flags | {"generations": 3})
    assert (tmp_path / "run/winner.progmp").read_text() == (tmp_path / "whole/winner.progmp").read_text()
    histories = [(tmp_path / folder / "history.csv").read_text("utf-8-sig") for folder in ("run", "whole")]
    resumed, whole = (
        [(row["mean_genes"], row["mean_fitness"]) for row in csv.DictReader(text.splitlines())] for text in histories
    )
    assert resumed == whole
    assert whole[2] != whole[0]
    assert [record_of(tmp_path / "run")["settings"][key] for key in ("mode", "search")] == ["rules", "genetic"]

    sizes = list(csv.DictReader((tmp_path / "whole/sizes/sizes.csv").read_text("utf-8-sig").splitlines()))
    assert [int(row["rules"]) for row in sizes] == list(range(len(sizes)))
    for row in sizes:
        assert (tmp_path / "whole" / row["scheduler"]).read_text().count("// rule ") == int(row["rules"])
    assert "Score against size" in (page := (tmp_path / "whole/report.html").read_text())
    assert "genome" not in finished.stdout
    assert "winner.genome" not in page
    assert neatmp("check", "run/winner.progmp", "run/sizes/0.progmp").status == 0
    assert "no network to explain" in neatmp("explain", "run").stderr
    for start in ("run", "run/population.txt"):
        assert blueprint(mode=None, start=start).ancestry


def test_a_network_is_a_start_by_its_genome_or_its_program_and_joins_the_tables():
    examples = Path(__file__).parents[2] / "examples"
    made = [blueprint(start=str(examples / name)) for name in ("winner.genome", "winner.progmp", "")]
    # Its `limit` is queue_ms * 162 -| 4700.
    assert all("wait: held(best) > 1 AND queue_ms(best) > 29" in each.seeded[0].split("\n") for each in made)
    assert [program.label for program in made[0].onlookers] == ["network"]


def test_stored_rules_bring_their_mode_and_their_inputs():
    made = blueprint(mode=None, start=str(STORED))
    assert made.seeded[0].split("\n") == [
        "rescue: silence_ms(carrier) > base_ms(spare) / 2 + 30",
        "wait: own_room(best) < 3",
    ]


RULE_2 = "IF (!QU.EMPTY AND own_room(best) < 3) { // rule 2: wait\n        WAKE_AFTER(5); RETURN;\n    }"


@pytest.mark.parametrize(
    ("new", "rules"),
    [
        ("// " + RULE_2.replace("\n", "\n// "), []),
        (f"/* {RULE_2} */", []),
        (RULE_2.replace(": wait", ": copy"), ["copy: own_room(best) < 3"]),
        (RULE_2.replace(" < 3", "<4"), ["wait: own_room(best) < 4"]),
    ],
)
def test_a_rule_may_be_edited_or_commented_out(tmp_path, new, rules):
    (tmp_path / "edited.progmp").write_text(STORED.read_text().replace(RULE_2, new))
    assert blueprint(start="edited.progmp").seeded[0].split("\n")[1:] == rules


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("@rules 1", "@rules 2", "after version 1"),
        ("silence_ms(carrier) >", "silence(carrier) >", "no input 'silence'"),
        ("silence_ms(carrier) >", "silence_ms(best) >", "cannot read"),
        ("silence_ms(carrier) >", "silence_ms(carrier) >=", "cannot test"),
        ("silence_ms(carrier) >", "held(carrier) >", "not times"),
        (": wait", ": sleep", "no action 'sleep'"),
        (" // rule 2: wait", "", "not marked as a rule"),
    ],
)
def test_an_edit_that_is_no_rule_is_refused(tmp_path, old, new, cause):
    (tmp_path / "edited.progmp").write_text(STORED.read_text().replace(old, new))
    with pytest.raises(InputError, match=cause) as refusal:
        blueprint(start="edited.progmp")
    assert refusal.value.file.name == "edited.progmp"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"population": 2}, "needs more candidates"),
        ({"pool": "ecf"}, "is for networks"),
        ({"params": "steady"}, "is for networks"),
        ({"search": "cma"}, "cannot search this mode"),
        ({"start": "meta2"}, "a meta network"),
        ({"mode": "full", "search": "genetic"}, "breeds rule sets"),
    ],
)
def test_what_belongs_to_networks_is_refused(flags, cause):
    with pytest.raises(InputError, match=cause):
        blueprint(**flags)
