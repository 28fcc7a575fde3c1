"""The words that stand for a blank cell, in lower case."""

# What R, pandas, databases and spreadsheets write.
MISSING = frozenset(
    {"na", "n/a", "n.a.", "nan", "nat", "null", "<na>", "(null)", "\\n", "?", "#n/a", "#na"}
)
# Among numbers or dates these are blanks too; among words they may be real values.
NO_VALUE = MISSING | {"none", "nil", "unknown", "missing", "-", "--", ".", "–", "—", "inf", "-inf"}
