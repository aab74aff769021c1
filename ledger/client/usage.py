"""Short names for the queries about usage."""

from ledger.contract.reports import GetUsageReport, GetWeeklyReport, ListReportSchedules
from ledger.contract.usage import GetCall

call = GetCall
weekly_report = GetWeeklyReport
report = GetUsageReport
schedules = ListReportSchedules
