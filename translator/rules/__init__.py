"""Event-condition-action rules over the full mode's inputs: their language, their programs, and a network as rules."""

from neatmp.translator.rules.language import RuleSet
from neatmp.translator.rules.networks import rules_of_network
from neatmp.translator.rules.programs import MODE, holds_rules, inputs_in, program_of_rules, rules_in

__all__ = ["MODE", "RuleSet", "holds_rules", "inputs_in", "program_of_rules", "rules_in", "rules_of_network"]
