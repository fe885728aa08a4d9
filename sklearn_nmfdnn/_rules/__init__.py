"""The rule engine: from transitions to rules, edges and the next experiment.

An observation model (``bits``, ``levels``) says how a rule shows in the measurements, and ``choice`` lets the
data pick one. ``regression`` shortlists each target's regulators, ``search`` finds the ``rivals`` among the
formulas on them under the ``prior``, ``posterior`` weighs those, and ``verdict`` names the rule and its ties.
``reading`` gets a formula from a network alone.
"""
