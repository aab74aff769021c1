"""Short names for the queries about usage."""

from ledger.contract.reports import GetWeeklyReport
from ledger.contract.usage import GetCall

call = GetCall
weekly_report = GetWeeklyReport
