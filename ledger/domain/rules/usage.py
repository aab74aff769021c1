from ledger.domain.rules.rule import Subject

SUBJECT = Subject()
